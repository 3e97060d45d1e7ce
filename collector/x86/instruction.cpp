#include "x86/instruction.hpp"
#include "x86/timing.hpp"

#include <Zydis/Zydis.h>

namespace memsample::x86 {
namespace {

std::uint8_t number_of(ZydisRegister name) {
    constexpr std::array first_eight{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi};
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) {
        return no_register;
    }
    const auto index = static_cast<std::uint8_t>(whole - ZYDIS_REGISTER_RAX);
    return index < first_eight.size() ? std::uint8_t{first_eight.at(index)} : index;
}

Operand to_operand(const ZydisDecodedOperand& operand) {
    switch (operand.type) {
    case ZYDIS_OPERAND_TYPE_REGISTER: {
        const bool high_byte = operand.reg.value >= ZYDIS_REGISTER_AH && operand.reg.value <= ZYDIS_REGISTER_BH;
        const std::uint8_t number = high_byte ? std::uint8_t{no_register} : number_of(operand.reg.value);
        return {number != no_register ? Operand::Kind::general_register : Operand::Kind::other, number, operand.size};
    }
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        return {Operand::Kind::constant, no_register, 64, operand.imm.value.s};
    case ZYDIS_OPERAND_TYPE_MEMORY:
        return {Operand::Kind::memory, no_register, operand.size};
    default:
        return {};
    }
}

MemoryOperand to_memory(const ZydisDecodedInstruction& decoded, const ZydisDecodedOperandMem& memory,
                        std::uint64_t end) {
    const bool ip_relative = memory.base == ZYDIS_REGISTER_RIP || memory.base == ZYDIS_REGISTER_EIP;
    return {number_of(memory.base),
            number_of(memory.index),
            std::max<std::uint8_t>(memory.scale, 1),
            ip_relative,
            memory.type == ZYDIS_MEMOP_TYPE_VSIB,
            memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS,
            decoded.address_width != 64,
            static_cast<std::int64_t>(static_cast<std::uint64_t>(memory.disp.value) + (ip_relative ? end : 0))};
}

Operation operation_of(const ZydisDecodedInstruction& decoded) {
    if (decoded.meta.category == ZYDIS_CATEGORY_STRINGOP &&
        (decoded.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0) {
        return Operation::repeat_string;
    }
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        return Operation::move;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return Operation::sign_extend;
    case ZYDIS_MNEMONIC_LEA:
        return Operation::load_address;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
        return Operation::add;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC:
        return Operation::subtract;
    case ZYDIS_MNEMONIC_IMUL:
        return decoded.operand_count_visible > 1 ? Operation::multiply : Operation::other;
    case ZYDIS_MNEMONIC_AND:
        return Operation::bit_and;
    case ZYDIS_MNEMONIC_OR:
        return Operation::bit_or;
    case ZYDIS_MNEMONIC_XOR:
        return Operation::bit_xor;
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHLX:
        return Operation::shift_left;
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SHRX:
        return Operation::shift_right;
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SARX:
        return Operation::shift_right_signed;
    case ZYDIS_MNEMONIC_PUSH:
        return Operation::push;
    case ZYDIS_MNEMONIC_POP:
        return Operation::pop;
    case ZYDIS_MNEMONIC_LEAVE:
        return Operation::leave;
    case ZYDIS_MNEMONIC_RET:
        return decoded.opcode == 0xc3 ? Operation::near_return : Operation::other;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return Operation::compare;
    case ZYDIS_MNEMONIC_NOP:
        return Operation::padding;
    default:
        return Operation::other;
    }
}

void set_flow(Instruction& instruction, const ZydisDecodedInstruction& decoded, const ZydisDecodedOperand& first) {
    const bool direct =
        decoded.operand_count > 0 && first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first.imm.is_relative != 0;
    instruction.target = direct ? instruction.end() + first.imm.value.u : 0;
    switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_COND_BR: {
        instruction.flow = direct ? Flow::branch : Flow::next;
        const unsigned family = decoded.opcode & 0xf0U;
        instruction.condition = family == 0x70 || family == 0x80 ? decoded.opcode & 0x0f : no_condition;
        break;
    }
    case ZYDIS_CATEGORY_UNCOND_BR:
        instruction.flow = direct ? Flow::jump : Flow::stop;
        break;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
        instruction.flow = decoded.mnemonic == ZYDIS_MNEMONIC_INT3 ? Flow::stop : Flow::call;
        break;
    case ZYDIS_CATEGORY_RET:
        instruction.flow = Flow::stop;
        break;
    default:
        instruction.flow =
            decoded.mnemonic == ZYDIS_MNEMONIC_UD2 || decoded.mnemonic == ZYDIS_MNEMONIC_HLT ? Flow::stop : Flow::next;
    }
}

void add_memory_operand(Instruction& instruction, const ZydisDecodedInstruction& decoded,
                        const ZydisDecodedOperand& operand) {
    const MemoryOperand memory = to_memory(decoded, operand.mem, instruction.end());
    instruction.reads |= memory.registers();
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN || operand.mem.type == ZYDIS_MEMOP_TYPE_MIB) {
        instruction.memory = memory;
    } else if (instruction.access == AccessKind::unknown) {
        instruction.memory = memory;
        instruction.access =
            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 ? AccessKind::store : AccessKind::load;
        instruction.access_size = operand.size / 8;
    } else {
        instruction.copies_string =
            decoded.meta.category == ZYDIS_CATEGORY_STRINGOP && instruction.access == AccessKind::store;
    }
}

void add_vector_operand(Instruction& instruction, const ZydisDecodedInstruction& decoded,
                        const ZydisDecodedOperand& operand) {
    const ZydisRegisterClass kind = ZydisRegisterGetClass(operand.reg.value);
    if (kind != ZYDIS_REGCLASS_XMM && kind != ZYDIS_REGCLASS_YMM && kind != ZYDIS_REGCLASS_ZMM) {
        return;
    }
    const auto number = static_cast<std::uint8_t>(ZydisRegisterGetId(operand.reg.value));
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
        instruction.vector_written = number;
    }
    if (decoded.mnemonic == ZYDIS_MNEMONIC_MOVD || decoded.mnemonic == ZYDIS_MNEMONIC_MOVQ ||
        decoded.mnemonic == ZYDIS_MNEMONIC_VMOVD || decoded.mnemonic == ZYDIS_MNEMONIC_VMOVQ) {
        instruction.vector_moved = number;
    }
}

} // namespace

std::optional<Instruction> decode(ByteSpan bytes, std::uint64_t offset, bool is_64_bit) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    if (bytes.empty() ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &decoded, operands.data()))) {
        return std::nullopt;
    }
    Instruction instruction{.offset = offset, .length = decoded.length, .operation = operation_of(decoded)};
    set_flow(instruction, decoded, operands[0]);
    instruction.timing = timing_of(decoded, std::span(operands).first(decoded.operand_count));
    if (instruction.operation == Operation::padding) {
        return instruction;
    }
    for (const ZydisDecodedOperand& operand : std::span(operands).first(decoded.operand_count)) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            add_memory_operand(instruction, decoded, operand);
        } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const RegisterSet named = set_of(number_of(operand.reg.value));
            instruction.reads |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 ? named : 0;
            instruction.writes |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 ? named : 0;
            add_vector_operand(instruction, decoded, operand);
        }
    }
    if (decoded.meta.category == ZYDIS_CATEGORY_STRINGOP) {
        // Zydis leaves out that cmps and scas advance their pointers.
        instruction.writes |= instruction.reads & (set_of(rsi) | set_of(rdi));
    }
    const bool three_operands = decoded.operand_count_visible == 3;
    const bool steps_by_one = decoded.mnemonic == ZYDIS_MNEMONIC_INC || decoded.mnemonic == ZYDIS_MNEMONIC_DEC;
    instruction.destination = to_operand(operands[0]);
    instruction.left = to_operand(operands[three_operands ? 1 : 0]);
    instruction.right = steps_by_one ? Operand{Operand::Kind::constant, no_register, 64, 1}
                                     : to_operand(operands[three_operands ? 2 : 1]);
    if (instruction.left.kind != Operand::Kind::general_register &&
        instruction.right.kind != Operand::Kind::general_register) {
        instruction.vector_moved = no_register;
    }
    return instruction;
}

bool condition_holds(std::uint8_t condition, std::uint64_t flags) {
    const auto flag = [&](unsigned bit) { return (flags >> bit & 1) != 0; };
    const bool carry = flag(0);
    const bool zero = flag(6);
    const bool less = flag(7) != flag(11);
    // Conditions come in pairs, of which the odd one is the negation.
    const std::array holds{flag(11), carry, zero, carry || zero, flag(7), flag(2), less, less || zero};
    return holds.at(condition / 2) != (condition % 2 == 1);
}

} // namespace memsample::x86
