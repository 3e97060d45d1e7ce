#include "x86/timing.hpp"

#include <string_view>

namespace memsample::x86 {
namespace {

struct Cycles {
    std::uint8_t latency = 1;
    std::uint8_t busy = 0;
};

Cycles cycles_by_name(std::string_view name) {
    const auto has = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
    const bool is_of_reals =
        name.ends_with("ss") || name.ends_with("sd") || name.ends_with("ps") || name.ends_with("pd");
    if (has("sqrt") && !has("rsqrt")) {
        return name.ends_with('d') ? Cycles{18, 6} : Cycles{12, 4};
    }
    if (has("div")) {
        return is_of_reals ? Cycles{13, 4} : Cycles{16, 8};
    }
    if (has("gather") || has("scatter")) {
        return {16, 8};
    }
    if (has("cvt") || has("round") || has("pmul") || has("fma") || has("fms") || has("fnm") ||
        (is_of_reals && has("mul"))) {
        return {4};
    }
    if (has("mul") || has("cnt") || has("crc") || has("perm") || name.starts_with('f') ||
        (is_of_reals && (has("add") || has("sub") || has("min") || has("max")))) {
        return {3};
    }
    return has("mov") && !has("cmov") ? Cycles{0} : Cycles{1};
}

Cycles cycles_of(ZydisMnemonic mnemonic) {
    static const auto by_mnemonic = [] {
        std::array<Cycles, ZYDIS_MNEMONIC_MAX_VALUE + 1> all{};
        for (std::size_t number = 1; number < all.size(); ++number) {
            all.at(number) = cycles_by_name(ZydisMnemonicGetString(static_cast<ZydisMnemonic>(number)));
        }
        return all;
    }();
    return by_mnemonic.at(mnemonic);
}

/// Like `xor eax, eax`, which waits for nothing.
bool is_zero_idiom(const ZydisDecodedInstruction& decoded, std::span<const ZydisDecodedOperand> operands) {
    const std::size_t count = decoded.operand_count_visible;
    if (count < 2 || operands[count - 1].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        operands[count - 2].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        operands[count - 1].reg.value != operands[count - 2].reg.value) {
        return false;
    }
    const std::string_view name = ZydisMnemonicGetString(decoded.mnemonic);
    return name == "sub" || name.find("xor") != std::string_view::npos;
}

} // namespace

Timing timing_of(const ZydisDecodedInstruction& decoded, std::span<const ZydisDecodedOperand> operands) {
    constexpr Cycles of_an_atomic{18, 18};
    const bool is_exchange = decoded.mnemonic == ZYDIS_MNEMONIC_XCHG && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    const bool is_atomic = is_exchange || (decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0;
    const Cycles cycles = is_atomic ? of_an_atomic : cycles_of(decoded.mnemonic);
    Timing timing{.latency = cycles.latency,
                  .busy = cycles.busy,
                  .clears = is_zero_idiom(decoded, operands),
                  .tests_flags = decoded.cpu_flags != nullptr && decoded.cpu_flags->tested != 0,
                  .sets_flags = decoded.cpu_flags != nullptr && decoded.cpu_flags->modified != 0,
                  .pauses = decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE,
                  .prefetches = decoded.meta.category == ZYDIS_CATEGORY_PREFETCH,
                  .exchanges = is_exchange};
    for (const ZydisDecodedOperand& operand : operands) {
        const ZydisRegisterClass kind = operand.type == ZYDIS_OPERAND_TYPE_REGISTER
                                            ? ZydisRegisterGetClass(operand.reg.value)
                                            : ZYDIS_REGCLASS_INVALID;
        if (kind != ZYDIS_REGCLASS_XMM && kind != ZYDIS_REGCLASS_YMM && kind != ZYDIS_REGCLASS_ZMM) {
            continue;
        }
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) {
            timing.vectors_read |= 1U << ZydisRegisterGetId(operand.reg.value);
        }
        // A divider works on 128 or 256 bits at a time.
        timing.busy = static_cast<std::uint8_t>(cycles.busy * (kind == ZYDIS_REGCLASS_ZMM   ? 3
                                                               : kind == ZYDIS_REGCLASS_YMM ? 2
                                                                                            : 1));
    }
    return timing;
}

} // namespace memsample::x86
