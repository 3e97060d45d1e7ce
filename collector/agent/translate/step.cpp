#include "translate/step.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace memsample::agent {
namespace {

struct Decoded {
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

    bool is(std::initializer_list<ZydisMnemonic> names) const {
        return std::ranges::find(names, instruction.mnemonic) != names.end();
    }
    bool is_in(ZydisInstructionCategory category) const { return instruction.meta.category == category; }
    std::span<const ZydisDecodedOperand> all_operands() const { return {operands.data(), instruction.operand_count}; }
};

Register general_register(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? static_cast<Register>(whole - ZYDIS_REGISTER_RAX)
               : no_register;
}

Register register_of(const ZydisDecodedOperand& operand, unsigned least_bits) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.size >= least_bits
               ? general_register(operand.reg.value)
               : no_register;
}

std::uint8_t id_of(ZydisRegister name) {
    return static_cast<std::uint8_t>(ZydisRegisterGetId(name));
}

Place place_of(const Decoded& decoded, const ZydisDecodedOperand& operand, std::uint64_t end) {
    const ZydisDecodedOperandMem& memory = operand.mem;
    const bool is_stack = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && memory.segment == ZYDIS_REGISTER_SS;
    return {general_register(memory.base),
            general_register(memory.index),
            std::max<std::uint8_t>(memory.scale, 1),
            memory.segment == ZYDIS_REGISTER_FS,
            decoded.instruction.address_width != 64 && !is_stack,
            static_cast<std::uint64_t>(memory.disp.value) + (memory.base == ZYDIS_REGISTER_RIP ? end : 0)};
}

bool touches_no_data(const Decoded& decoded) {
    return decoded.is_in(ZYDIS_CATEGORY_WIDENOP) || decoded.is_in(ZYDIS_CATEGORY_NOP) ||
           decoded.is_in(ZYDIS_CATEGORY_PREFETCH) || decoded.is_in(ZYDIS_CATEGORY_PREFETCHWT1) ||
           decoded.instruction.meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512 ||
           decoded.is(
               {ZYDIS_MNEMONIC_CLFLUSH, ZYDIS_MNEMONIC_CLFLUSHOPT, ZYDIS_MNEMONIC_CLWB, ZYDIS_MNEMONIC_CLDEMOTE});
}

void describe_gather(Access& access, const Decoded& decoded, const ZydisDecodedOperand& operand) {
    const ZydisDecodedInstruction& instruction = decoded.instruction;
    access.shape = Shape::gathered;
    access.size = instruction.raw.evex.W != 0 && instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? 8 : 4;
    access.mask_is_vector = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    if (access.mask_is_vector) {
        access.size = instruction.raw.vex.W != 0 ? 8 : 4;
    }
    access.index_bytes = instruction.opcode % 2 == 1 ? 8 : 4;
    access.lanes = static_cast<std::uint8_t>(instruction.avx.vector_length / 8 /
                                             std::max<unsigned>(access.size, access.index_bytes));
    access.index_vector = id_of(operand.mem.index);
    access.mask = id_of(access.mask_is_vector ? decoded.operands[2].reg.value : instruction.avx.mask.reg);
}

/// Whether the lanes that an AVX-512 mask turns off are left untouched in memory, lane for lane.
bool mask_selects_memory(const ZydisDecodedInstruction& instruction) {
    const bool is_masked = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                           instruction.avx.mask.reg > ZYDIS_REGISTER_K0 &&
                           instruction.avx.mask.reg <= ZYDIS_REGISTER_K7;
    constexpr std::array suppressing{ZYDIS_EXCEPTION_CLASS_E1,  ZYDIS_EXCEPTION_CLASS_E2, ZYDIS_EXCEPTION_CLASS_E3,
                                     ZYDIS_EXCEPTION_CLASS_E4,  ZYDIS_EXCEPTION_CLASS_E5, ZYDIS_EXCEPTION_CLASS_E6,
                                     ZYDIS_EXCEPTION_CLASS_E10, ZYDIS_EXCEPTION_CLASS_E11};
    return is_masked && instruction.avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID &&
           std::ranges::find(suppressing, instruction.meta.exception_class) != suppressing.end();
}

void describe_lanes(Access& access, const Decoded& decoded, const ZydisDecodedOperand& operand) {
    const ZydisDecodedInstruction& instruction = decoded.instruction;
    std::uint16_t lane_bytes = 0;
    if (decoded.is({ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VMASKMOVPD, ZYDIS_MNEMONIC_VPMASKMOVD,
                    ZYDIS_MNEMONIC_VPMASKMOVQ})) {
        lane_bytes = decoded.is({ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VPMASKMOVD}) ? 4 : 8;
        access.mask_is_vector = true;
        access.mask = id_of(decoded.operands[1].reg.value);
    } else if (mask_selects_memory(instruction)) {
        lane_bytes = operand.element_size / 8;
        access.mask = id_of(instruction.avx.mask.reg);
    }
    if (lane_bytes != 0) {
        access.shape = decoded.is_in(ZYDIS_CATEGORY_COMPRESS) || decoded.is_in(ZYDIS_CATEGORY_EXPAND) ? Shape::packed
                                                                                                      : Shape::masked;
        access.lanes = static_cast<std::uint8_t>(access.size / lane_bytes);
        access.size = lane_bytes;
    }
}

Access access_of(const Decoded& decoded, const ZydisDecodedOperand& operand, std::uint64_t end) {
    Access access{.place = place_of(decoded, operand, end),
                  .is_store = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
                  .size = static_cast<std::uint16_t>(operand.size / 8)};
    const bool is_hidden = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    constexpr auto repeats = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        describe_gather(access, decoded, operand);
    } else if (access.size == 0 || decoded.is({ZYDIS_MNEMONIC_XLAT, ZYDIS_MNEMONIC_ENTER}) ||
               decoded.is_in(ZYDIS_CATEGORY_AMX_TILE)) {
        access.shape = Shape::unknown;
    } else if (decoded.is_in(ZYDIS_CATEGORY_STRINGOP) && (decoded.instruction.attributes & repeats) != 0) {
        access.shape = access.place.wraps_at_32_bits ? Shape::unknown : Shape::repeated;
    } else if (access.place.base == rsp && is_hidden) {
        access.place.displacement = access.is_store ? 0 - std::uint64_t{access.size} : 0;
    } else if (access.place.base == rsp && decoded.is_in(ZYDIS_CATEGORY_POP)) {
        access.place.displacement += access.size;
    } else if (decoded.is({ZYDIS_MNEMONIC_BT, ZYDIS_MNEMONIC_BTS, ZYDIS_MNEMONIC_BTR, ZYDIS_MNEMONIC_BTC}) &&
               register_of(decoded.operands[1], 0) != no_register) {
        access.shape = access.place.index == no_register ? Shape::bit : Shape::unknown;
        access.place.index = register_of(decoded.operands[1], 0);
        access.place.scale = 1;
    } else {
        describe_lanes(access, decoded, operand);
    }
    return access;
}

/// False if the instruction uses gs, which the agent has taken, or can't be moved.
bool describe_operands(Step& step, const Decoded& decoded) {
    const ZydisDecodedInstruction& instruction = decoded.instruction;
    for (const ZydisDecodedOperand& operand : decoded.all_operands()) {
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const std::uint16_t named = bit_of(general_register(operand.reg.value));
            const bool is_written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
            step.uses |= named;
            step.writes |= is_written ? named : std::uint16_t{0};
            if (is_written && (operand.reg.value == ZYDIS_REGISTER_GS || operand.reg.value == ZYDIS_REGISTER_FS)) {
                return false;
            }
        } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && step.modrm_at == 0) {
            step.constant = operand.imm.value.u;
        } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            const Place place = place_of(decoded, operand, step.end());
            step.uses = static_cast<std::uint16_t>(step.uses | bit_of(place.base) | bit_of(place.index));
            if (operand.mem.segment == ZYDIS_REGISTER_GS || operand.mem.base == ZYDIS_REGISTER_EIP) {
                return false;
            }
            if (operand.mem.base == ZYDIS_REGISTER_RIP) {
                step.modrm_at = instruction.raw.modrm.offset;
                step.constant = place.displacement;
            }
            const bool is_data = operand.mem.type == ZYDIS_MEMOP_TYPE_MEM || operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB;
            if (is_data && !touches_no_data(decoded) && step.access_count < step.accesses.size()) {
                step.accesses[step.access_count++] = access_of(decoded, operand, step.end());
            }
        }
    }
    if (step.access_count == 2 && step.accesses[0].is_store && !step.accesses[1].is_store) {
        std::swap(step.accesses[0], step.accesses[1]);
    }
    if (step.access_count == 2 && step.accesses[0].shape == Shape::repeated) {
        step.accesses[0].shape = Shape::paired;
    }
    if (decoded.is_in(ZYDIS_CATEGORY_STRINGOP)) {
        // Zydis leaves out that cmps and scas advance their pointers.
        step.writes |= static_cast<std::uint16_t>(step.uses & (bit_of(rsi) | bit_of(rdi)));
    }
    return !decoded.is({ZYDIS_MNEMONIC_RDGSBASE, ZYDIS_MNEMONIC_WRGSBASE, ZYDIS_MNEMONIC_WRFSBASE});
}

/// Whether a prefix sets bits that a rip-relative operand ignores, and that its replacement would not.
bool extends_modrm(const ZydisDecodedInstruction& instruction) {
    // All but REX store these bits inverted.
    switch (instruction.encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return (instruction.raw.vex.B & instruction.raw.vex.X) == 0;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return (instruction.raw.evex.B & instruction.raw.evex.X) == 0;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return (instruction.raw.xop.B & instruction.raw.xop.X) == 0;
    default:
        return (instruction.raw.rex.B | instruction.raw.rex.X) != 0;
    }
}

KnownChange change_of(const Step& step, const Decoded& decoded) {
    const ZydisDecodedOperand& second = decoded.operands[1];
    const Register whole = register_of(decoded.operands[0], 64);
    const bool has_constant = decoded.instruction.operand_count > 1 && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const std::uint64_t width = decoded.instruction.operand_width / 8;
    switch (decoded.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        if (has_constant) {
            return {register_of(decoded.operands[0], 32), no_register,
                    width == 8 ? second.imm.value.u : second.imm.value.u & UINT32_MAX};
        }
        return register_of(second, 64) != no_register ? KnownChange{whole, register_of(second, 64)} : KnownChange{};
    case ZYDIS_MNEMONIC_LEA: {
        const Place place = place_of(decoded, second, step.end());
        return place.index == no_register && !place.wraps_at_32_bits
                   ? KnownChange{whole, place.base, place.displacement}
                   : KnownChange{};
    }
    case ZYDIS_MNEMONIC_ADD:
        return has_constant ? KnownChange{whole, whole, second.imm.value.u} : KnownChange{};
    case ZYDIS_MNEMONIC_SUB:
        return has_constant ? KnownChange{whole, whole, 0 - second.imm.value.u} : KnownChange{};
    case ZYDIS_MNEMONIC_INC:
        return {whole, whole, 1};
    case ZYDIS_MNEMONIC_DEC:
        return {whole, whole, UINT64_MAX};
    case ZYDIS_MNEMONIC_CALL:
        return {rsp, rsp, 0 - std::uint64_t{8}};
    case ZYDIS_MNEMONIC_PUSH:
        return {rsp, rsp, 0 - width};
    case ZYDIS_MNEMONIC_POP:
        return register_of(decoded.operands[0], 0) != rsp ? KnownChange{rsp, rsp, width} : KnownChange{};
    default:
        return {};
    }
}

bool replaces_flags(const Decoded& decoded) {
    const ZydisDecodedOperand& count = decoded.operands[1];
    return decoded.is({ZYDIS_MNEMONIC_CMP, ZYDIS_MNEMONIC_TEST, ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB,
                       ZYDIS_MNEMONIC_AND, ZYDIS_MNEMONIC_OR, ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_NEG,
                       ZYDIS_MNEMONIC_UCOMISD, ZYDIS_MNEMONIC_COMISD, ZYDIS_MNEMONIC_VUCOMISD,
                       ZYDIS_MNEMONIC_VCOMISD}) ||
           (decoded.is({ZYDIS_MNEMONIC_SHL, ZYDIS_MNEMONIC_SHR, ZYDIS_MNEMONIC_SAR}) &&
            count.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && count.imm.value.u % 32 != 0);
}

Flow flow_of(Step& step, const Decoded& decoded) {
    const ZydisDecodedInstruction& instruction = decoded.instruction;
    const ZydisDecodedOperand& first = decoded.operands[0];
    const bool is_direct =
        instruction.operand_count > 0 && first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first.imm.is_relative != 0;
    step.target = is_direct ? step.end() + first.imm.value.u : 0;
    if (instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ||
        decoded.is({ZYDIS_MNEMONIC_XEND, ZYDIS_MNEMONIC_XABORT})) {
        if (decoded.is({ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2, ZYDIS_MNEMONIC_HLT,
                        ZYDIS_MNEMONIC_INT3})) {
            return Flow::trap;
        }
        if (decoded.is({ZYDIS_MNEMONIC_POPF, ZYDIS_MNEMONIC_POPFQ})) {
            return instruction.mnemonic == ZYDIS_MNEMONIC_POPFQ ? Flow::flags_pop : Flow::untranslatable;
        }
        const bool sets_rip =
            is_direct || std::ranges::any_of(decoded.all_operands(), [](const ZydisDecodedOperand& operand) {
                return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == ZYDIS_REGISTER_RIP;
            });
        return instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL && step.length == 2 ? Flow::system_call
               : sets_rip                                                         ? Flow::untranslatable
                                                                                  : Flow::next;
    }
    // Intel and AMD disagree on what an operand-size prefix does to a branch, unless REX.W overrides it.
    const bool is_narrow = (instruction.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) != 0 && instruction.raw.rex.W == 0;
    if (instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || is_narrow ||
        instruction.mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
        return Flow::untranslatable;
    }
    if (decoded.is_in(ZYDIS_CATEGORY_RET)) {
        step.popped_bytes = static_cast<std::uint16_t>(instruction.operand_count_visible > 0 ? first.imm.value.u : 0);
        return Flow::function_return;
    }
    if (decoded.is_in(ZYDIS_CATEGORY_COND_BR)) {
        step.condition = instruction.opcode % 16;
        return instruction.opcode / 16 == 0xe ? Flow::counted_branch : Flow::branch;
    }
    step.target_register = register_of(first, 64);
    const bool is_call = decoded.is_in(ZYDIS_CATEGORY_CALL);
    if (is_direct) {
        return is_call ? Flow::call : Flow::jump;
    }
    return instruction.address_width != 64 ? Flow::untranslatable : is_call ? Flow::indirect_call : Flow::indirect_jump;
}

} // namespace

Step decode_step(std::span<const std::uint8_t> bytes, std::uint64_t pc) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    // Where MPX is off, as it is everywhere, its instructions are no-ops.
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    Decoded decoded;
    Step step{.pc = pc, .bytes = bytes.data()};
    if (bytes.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(),
                                                              &decoded.instruction, decoded.operands.data()))) {
        return step;
    }
    step.length = decoded.instruction.length;
    if (!describe_operands(step, decoded)) {
        return step;
    }
    step.flow = flow_of(step, decoded);
    step.change = change_of(step, decoded);
    step.reads_flags = decoded.instruction.cpu_flags != nullptr && decoded.instruction.cpu_flags->tested != 0;
    step.replaces_flags = replaces_flags(decoded);
    step.is_address_load = decoded.is({ZYDIS_MNEMONIC_LEA}) && decoded.instruction.operand_width == 64;
    const bool is_rewritten_whole =
        step.is_address_load || step.flow == Flow::indirect_call || step.flow == Flow::indirect_jump;
    if (step.modrm_at != 0 && extends_modrm(decoded.instruction) && !is_rewritten_whole) {
        step.flow = Flow::untranslatable;
    }
    return step;
}

bool decoder_is_usable() {
    return ZydisGetVersion() >> 32 == ZYDIS_VERSION >> 32;
}

} // namespace memsample::agent
