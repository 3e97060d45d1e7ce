#include "x86/vector_move.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace memsample::x86 {
namespace {

using VectorOperands = std::span<const ZydisDecodedOperand>;

bool is_vector_register(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value >= ZYDIS_REGISTER_XMM0 &&
           operand.reg.value <= ZYDIS_REGISTER_ZMM31;
}

/// `general` is the register's number, should the operand be a general one.
Lane lane_of(const ZydisDecodedOperand& operand, std::uint8_t index, std::uint8_t general) {
    if (is_vector_register(operand)) {
        return {Lane::Kind::vector_register, static_cast<std::uint8_t>(ZydisRegisterGetId(operand.reg.value)), index};
    }
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
        return {Lane::Kind::memory, 0, index};
    }
    return general != no_register && operand.size == 64 ? Lane{Lane::Kind::general_register, general} : Lane{};
}

/// Where the destination's two lanes come from.
std::array<Lane, 2> sources_of(ZydisMnemonic mnemonic, VectorOperands operands, const Instruction& decoded) {
    const bool has_constant = operands.back().type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const std::size_t count = operands.size() - (has_constant ? 1 : 0);
    const auto general =
        decoded.reads != 0 ? static_cast<std::uint8_t>(std::countr_zero(decoded.reads)) : std::uint8_t{no_register};
    const auto last = [&](std::uint8_t index) { return lane_of(operands[count - 1], index, general); };
    const auto first = [&](std::uint8_t index) { return lane_of(operands[count == 3 ? 1 : 0], index, general); };
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_VMOVQ:
        return {last(0), Lane{}};
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVDQU:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU64:
    case ZYDIS_MNEMONIC_VMOVDQA64:
        return {last(0), last(1)};
    case ZYDIS_MNEMONIC_MOVHPS:
    case ZYDIS_MNEMONIC_VMOVHPS:
        return is_vector_register(operands[0]) ? std::array{first(0), last(0)} : std::array{last(1), Lane{}};
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
    case ZYDIS_MNEMONIC_MOVLHPS:
    case ZYDIS_MNEMONIC_VMOVLHPS:
        return {first(0), last(0)};
    case ZYDIS_MNEMONIC_PINSRQ:
    case ZYDIS_MNEMONIC_VPINSRQ:
        return operands.back().imm.value.u % 2 == 1 ? std::array{first(0), last(0)} : std::array{last(0), first(1)};
    case ZYDIS_MNEMONIC_MOVDDUP:
    case ZYDIS_MNEMONIC_VMOVDDUP:
    case ZYDIS_MNEMONIC_VPBROADCASTQ:
        return {last(0), last(0)};
    default:
        return {};
    }
}

} // namespace

std::vector<LaneCopy> lane_copies(ByteSpan bytes, const Instruction& decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction full;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all{};
    if (bytes.empty() ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &full, all.data()))) {
        return {};
    }
    const VectorOperands operands = std::span(all).first(full.operand_count_visible);
    if (operands.size() < 2 || std::ranges::none_of(operands, is_vector_register) ||
        (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
        return {};
    }
    const std::array<Lane, 2> sources = sources_of(full.mnemonic, operands, decoded);
    std::vector<LaneCopy> copies{{lane_of(operands[0], 0, decoded.destination.number), sources[0]}};
    if (is_vector_register(operands[0]) || operands[0].size > 64) {
        copies.push_back({lane_of(operands[0], 1, no_register), sources[1]});
    }
    return copies;
}

} // namespace memsample::x86
