#include "x86/paper_machine.hpp"

#include "support/hash.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

std::uint64_t low_bits(std::uint64_t number, unsigned bits) {
    return bits >= 64 ? number : number & ((std::uint64_t{1} << bits) - 1);
}

std::uint64_t sign_extended(std::uint64_t number, unsigned bits) {
    const unsigned shift = 64 - std::clamp(bits, 1U, 64U);
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(number << shift) >> shift);
}

/// Only operations that turn even steps into even steps are computed. A mask or a shift that drops bits is how
/// hashes are cut to size, and its result would seem to have a stride for a few rounds.
std::optional<std::uint64_t> linear_result(const Instruction& instruction, std::uint64_t left, std::uint64_t right) {
    const auto count = static_cast<unsigned>(right % 64);
    const bool drops_bits = low_bits(left, count) != 0;
    switch (instruction.operation) {
    case Operation::add:
        return left + right;
    case Operation::subtract:
        return left - right;
    case Operation::multiply:
        return left * right;
    case Operation::shift_left:
        return left << count;
    case Operation::shift_right:
        return drops_bits ? std::nullopt : std::optional(left >> count);
    case Operation::shift_right_signed:
        return drops_bits ? std::nullopt : std::optional(sign_extended(left >> count, instruction.left.bits - count));
    default:
        return std::nullopt;
    }
}

bool clears_register(const Instruction& instruction) {
    return (instruction.operation == Operation::bit_xor || instruction.operation == Operation::subtract) &&
           instruction.left.number != no_register && instruction.left.number == instruction.right.number;
}

} // namespace

PaperMachine::PaperMachine(const PaperRegisters& values, Memory memory, std::uint64_t seed)
    : memory_(std::move(memory)), seed_(seed) {
    std::ranges::transform(values, registers_.begin(), [](std::uint64_t value) { return PaperValue{value}; });
}

PaperValue PaperMachine::address_of(const MemoryOperand& memory) const {
    const PaperValue base = memory.base != no_register ? registers_.at(memory.base) : PaperValue{0};
    const PaperValue index = memory.index != no_register ? registers_.at(memory.index) : PaperValue{0};
    PaperValue address{.depth = std::max(base.depth, index.depth)};
    if (base.number && index.number && !memory.vector_index) {
        address.number = *base.number + *index.number * memory.scale + memory.displacement;
    }
    return address;
}

std::optional<std::int64_t> PaperMachine::gap_at(const Instruction& instruction) const {
    const Operation operation = instruction.operation;
    if (operation != Operation::compare && operation != Operation::subtract && operation != Operation::add) {
        return std::nullopt;
    }
    const std::optional<std::uint64_t> left = value_of(instruction, instruction.left).number;
    const std::optional<std::uint64_t> right = value_of(instruction, instruction.right).number;
    if (!left || !right) {
        return std::nullopt;
    }
    const std::uint64_t gap = operation == Operation::add ? *left + *right : *left - *right;
    return static_cast<std::int64_t>(sign_extended(gap, instruction.left.bits));
}

void PaperMachine::run(const Instruction& instruction) {
    if (instruction.flow == Flow::call) {
        for (std::uint8_t number = 0; number < register_count; ++number) {
            registers_.at(number) = (kept_by_calls & set_of(number)) != 0 ? registers_.at(number) : PaperValue{};
        }
        return;
    }
    if (instruction.vector_written != no_register) {
        vectors_[instruction.vector_written] =
            instruction.vector_moved != no_register ? value_of(instruction, instruction.right) : PaperValue{};
    }
    const bool stores = instruction.access == AccessKind::store;
    if (instruction.writes == 0 && !stores) {
        return;
    }
    const Operand& destination = instruction.destination;
    PaperValue result = result_of(instruction);
    if (result.number) {
        result.number = low_bits(*result.number, destination.bits);
    }
    if (const auto address = stores ? address_of(instruction.memory).number : std::nullopt) {
        stored_[*address] = result;
    }
    for (std::uint8_t number = 0; number < register_count; ++number) {
        if ((instruction.writes & set_of(number)) != 0) {
            const bool is_whole = number == destination.number && destination.bits >= 32;
            registers_.at(number) = is_whole ? result : PaperValue{.depth = number == rsp ? 0 : result.depth};
        }
    }
}

PaperValue PaperMachine::load(const Instruction& instruction) const {
    const PaperValue address = address_of(instruction.memory);
    if (!address.number) {
        return {.depth = address.depth + 1};
    }
    const auto stored = stored_.find(*address.number);
    return stored != stored_.end() ? stored->second
                                   : PaperValue{memory_(instruction, *address.number), address.depth + 1};
}

PaperValue PaperMachine::value_of(const Instruction& instruction, const Operand& operand) const {
    PaperValue value;
    if (operand.kind == Operand::Kind::constant) {
        value.number = operand.value;
    } else if (operand.kind == Operand::Kind::general_register) {
        value = registers_.at(operand.number);
    } else if (operand.kind == Operand::Kind::memory) {
        value = load(instruction);
    }
    if (value.number) {
        value.number = low_bits(*value.number, operand.bits);
    }
    return value;
}

PaperValue PaperMachine::result_of(const Instruction& instruction) const {
    if (instruction.vector_moved != no_register) {
        const auto parked = vectors_.find(instruction.vector_moved);
        return parked != vectors_.end()
                   ? parked->second
                   : PaperValue{WordsHash()(std::array{std::uint64_t{instruction.vector_moved}, seed_}) >> 20};
    }
    switch (instruction.operation) {
    case Operation::load_address:
        return address_of(instruction.memory);
    case Operation::move:
        return value_of(instruction, instruction.right);
    case Operation::sign_extend: {
        const PaperValue value = value_of(instruction, instruction.right);
        return value.number ? PaperValue{sign_extended(*value.number, instruction.right.bits), value.depth} : value;
    }
    case Operation::other:
    case Operation::push:
    case Operation::pop:
    case Operation::repeat_string:
        return {.depth = input_depth(instruction)};
    default:
        break;
    }
    if (clears_register(instruction)) {
        return {0};
    }
    const PaperValue left = value_of(instruction, instruction.left);
    const PaperValue right = value_of(instruction, instruction.right);
    PaperValue result{.depth = std::max(left.depth, right.depth)};
    if (left.number && right.number) {
        // A made-up result still stays the same for as long as its operands do.
        result.number = linear_result(instruction, *left.number, *right.number)
                            .value_or(WordsHash()(std::array{*left.number, *right.number, seed_}));
    }
    return result;
}

unsigned PaperMachine::input_depth(const Instruction& instruction) const {
    unsigned depth = instruction.access == AccessKind::load ? load(instruction).depth : 0;
    for (std::uint8_t number = 0; number < register_count; ++number) {
        if ((instruction.reads & set_of(number)) != 0) {
            depth = std::max(depth, registers_.at(number).depth);
        }
    }
    return depth;
}

} // namespace memsample::x86
