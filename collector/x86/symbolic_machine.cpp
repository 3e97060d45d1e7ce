#include "x86/symbolic_machine.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

constexpr std::uint16_t word_bytes = 8;
constexpr RegisterSet frame_registers = set_of(rsp) | set_of(rbp);

bool overlaps(const SymbolicMachine::Cell& cell, ValueGraph::Place place, std::uint64_t size) {
    return cell.place.base == place.base &&
           (place.offset - cell.place.offset < cell.size || cell.place.offset - place.offset < size);
}

bool is_below(std::uint64_t offset, std::uint64_t limit) {
    return static_cast<std::int64_t>(offset - limit) < 0;
}

/// Whether its memory operand tells exactly which bytes it touches.
bool has_plain_operand(const Instruction& instruction) {
    const MemoryOperand& memory = instruction.memory;
    return !memory.segment_relative && !memory.vector_index && !memory.wraps_at_32_bits &&
           instruction.operation != Operation::repeat_string;
}

/// `push (%rax)` counts as a load, and yet it stores.
bool writes_memory(const Instruction& instruction) {
    return instruction.access == AccessKind::store || instruction.operation == Operation::push;
}

} // namespace

SymbolicMachine::SymbolicMachine(bool is_at_entry) : is_stack_exposed_(!is_at_entry) {
    for (std::uint8_t number = 0; number < register_count; ++number) {
        set(number, is_at_entry ? values_.argument(number) : values_.unknown());
    }
}

bool SymbolicMachine::is_stack(ValueId base) const {
    return std::ranges::find(stack_bases_, base) != stack_bases_.end();
}

bool SymbolicMachine::is_static(ValueId base) const {
    return values_.constant_in(base) || values_[base].kind == ValueGraph::Value::Kind::code_base;
}

void SymbolicMachine::set(std::uint8_t number, ValueId value) {
    registers_.at(number) = value;
    if (number == rsp && !is_stack(values_.place_of(value).base)) {
        stack_bases_.push_back(values_.place_of(value).base);
    }
}

void SymbolicMachine::clobber(RegisterSet registers) {
    for (std::uint8_t number = 0; number < register_count; ++number) {
        if ((registers & set_of(number)) != 0) {
            set(number, values_.unknown());
        }
    }
}

void SymbolicMachine::remember(const Cell& cell) {
    constexpr std::size_t most_cells = 96;
    if (cells_.size() == most_cells) {
        cells_.erase(cells_.begin());
    }
    cells_.push_back(cell);
}

void SymbolicMachine::forget_memory() {
    cells_.clear();
    wrote_elsewhere_ = true;
}

void SymbolicMachine::forget_stores() {
    std::erase_if(cells_, [](const Cell& cell) { return !cell.may_last; });
}

ValueId SymbolicMachine::address_of(const MemoryOperand& memory) {
    ValueId address = values_.constant(0);
    if (memory.ip_relative || memory.base != no_register) {
        address = memory.ip_relative ? values_.code_base() : registers_.at(memory.base);
    }
    if (memory.vector_index || memory.index != no_register) {
        ValueId index = memory.vector_index ? values_.unknown(32) : registers_.at(memory.index);
        index = memory.scale > 1 ? values_.combine(Operation::multiply, index, values_.constant(memory.scale)) : index;
        address = values_.combine(Operation::add, address, index);
    }
    return values_.plus(address, static_cast<std::uint64_t>(memory.displacement));
}

ValueId SymbolicMachine::load(ValueId address, std::uint16_t size) {
    const Place place = values_.place_of(address);
    // Other threads can change all but the stack between two loads.
    const auto known = std::ranges::find_if(cells_, [&](const Cell& cell) {
        return cell.is_sure && cell.place.base == place.base && cell.place.offset == place.offset && cell.size >= size;
    });
    if (known != cells_.end() && is_stack(place.base)) {
        return values_.zero_extend(known->value, 8U * size);
    }
    const ValueId value = values_.unknown(8U * size);
    remember({place, size, value, true, true});
    return value;
}

void SymbolicMachine::store(ValueId address, std::uint16_t size, std::optional<ValueId> value) {
    const Place place = values_.place_of(address);
    const bool is_to_stack = is_stack(place.base);
    std::erase_if(cells_, [&](const Cell& cell) {
        if (cell.place.base == place.base) {
            return overlaps(cell, place, size);
        }
        if (is_stack(cell.place.base)) {
            return is_to_stack || (!is_private(cell.place.base) && !is_static(place.base));
        }
        return !is_to_stack;
    });
    if (!is_to_stack || !is_below(place.offset, 0)) {
        wrote_elsewhere_ = true;
    }
    if (!is_to_stack) {
        return;
    }
    // A pointer can lead to this slot, but nearly all such stores are spills.
    for (Cell& cell : cells_) {
        cell.is_sure = cell.is_sure && (cell.place.base == place.base || is_private(place.base));
    }
    if (value && size <= word_bytes) {
        remember({place, size, values_.zero_extend(*value, 8U * size)});
    }
}

void SymbolicMachine::run_store(const Instruction& instruction, std::optional<ValueId> value) {
    if (has_plain_operand(instruction) && (instruction.writes & set_of(rsp)) == 0) {
        store(address_of(instruction.memory), instruction.access_size, value);
    } else if (((instruction.memory.registers() | instruction.writes) & frame_registers) == 0) {
        store(values_.unknown(), instruction.access_size, std::nullopt);
    } else {
        forget_memory();
    }
}

ValueId SymbolicMachine::value_of(const Operand& operand, const Instruction& instruction) {
    if (operand.kind == Operand::Kind::constant) {
        return values_.constant(static_cast<std::uint64_t>(operand.value));
    }
    if (operand.kind == Operand::Kind::general_register) {
        return registers_.at(operand.number);
    }
    const std::uint16_t size = instruction.access_size;
    if (operand.kind == Operand::Kind::memory && has_plain_operand(instruction) && size > 0 && size <= word_bytes) {
        return load(address_of(instruction.memory), size);
    }
    return values_.unknown(operand.bits != 0 ? operand.bits : 64);
}

/// What the instruction leaves in its destination, if that is a whole register and the operation is known.
std::optional<ValueId> SymbolicMachine::result_of(const Instruction& instruction) {
    const unsigned bits = instruction.destination.bits;
    const Operation operation = instruction.operation;
    if (instruction.destination.kind != Operand::Kind::general_register || bits < 32 || operation < Operation::move ||
        operation > Operation::shift_right_signed) {
        return std::nullopt;
    }
    if (operation == Operation::load_address) {
        return values_.zero_extend(address_of(instruction.memory), instruction.memory.wraps_at_32_bits ? 32 : bits);
    }
    ValueId right = value_of(instruction.right, instruction);
    if (operation == Operation::move) {
        return values_.zero_extend(right, std::min<unsigned>(bits, instruction.right.bits));
    }
    if (operation == Operation::sign_extend) {
        return values_.zero_extend(values_.sign_extend(right, instruction.right.bits), bits);
    }
    ValueId left = value_of(instruction.left, instruction);
    if (operation >= Operation::shift_left) {
        right = values_.combine(Operation::bit_and, right, values_.constant(bits - 1));
        left = operation == Operation::shift_right_signed ? values_.sign_extend(left, bits)
                                                          : values_.zero_extend(left, bits);
    }
    return values_.zero_extend(values_.combine(operation, left, right), bits);
}

bool SymbolicMachine::run_stack_operation(const Instruction& instruction) {
    const Operand& operand = instruction.destination;
    const std::uint16_t size = instruction.access_size;
    const bool is_leave = instruction.operation == Operation::leave;
    if (size != word_bytes && size != word_bytes / 2) {
        return false;
    }
    if (instruction.operation == Operation::push) {
        const ValueId value = value_of(operand, instruction);
        set(rsp, values_.plus(registers_[rsp], 0 - std::uint64_t{size}));
        store(registers_[rsp], size, size == word_bytes ? std::optional(value) : std::nullopt);
        return true;
    }
    if (is_leave || (instruction.operation == Operation::pop && operand.kind == Operand::Kind::general_register)) {
        const ValueId top = registers_[is_leave ? rbp : rsp];
        const ValueId value = size == word_bytes ? load(top, size) : values_.unknown();
        set(rsp, values_.plus(top, size));
        set(is_leave ? std::uint8_t{rbp} : operand.number, value);
        return true;
    }
    return false;
}

void SymbolicMachine::run(const Instruction& instruction) {
    if (instruction.flow == Flow::call) {
        clobber(~kept_by_calls);
        forget_memory();
        return;
    }
    if (run_stack_operation(instruction)) {
        return;
    }
    const std::optional<ValueId> result = result_of(instruction);
    if (writes_memory(instruction)) {
        const bool is_copy = instruction.operation == Operation::move;
        run_store(instruction, is_copy ? std::optional(value_of(instruction.right, instruction)) : std::nullopt);
    }
    clobber(instruction.writes & ~(result ? set_of(instruction.destination.number) : 0));
    if (result) {
        set(instruction.destination.number, *result);
    }
}

void SymbolicMachine::run_in_any_order(std::span<const Instruction* const> instructions) {
    RegisterSet written = 0;
    for (const Instruction* instruction : instructions) {
        written |= instruction->flow == Flow::call ? ~kept_by_calls : instruction->writes;
    }
    // A frame pointer that changes could be anywhere in the frame.
    if ((written & set_of(rbp)) != 0 && is_stack(values_.place_of(registers_[rbp]).base)) {
        expose_stack();
    }
    clobber(written);
    for (const Instruction* instruction : instructions) {
        if (instruction->flow == Flow::call) {
            forget_memory();
        } else if (writes_memory(*instruction)) {
            run_store(*instruction, std::nullopt);
        }
    }
    // Any time may have passed. The slots that are left are those that these instructions leave alone.
    std::erase_if(cells_, [&](const Cell& cell) { return !is_stack(cell.place.base); });
    for (Cell& cell : cells_) {
        cell.may_last = true;
    }
}

SymbolicMachine::RegisterValues SymbolicMachine::enter_call() {
    const RegisterValues before = registers_;
    set(rsp, values_.plus(registers_[rsp], 0 - std::uint64_t{word_bytes}));
    store(registers_[rsp], word_bytes, std::nullopt);
    return before;
}

void SymbolicMachine::leave_call(const RegisterValues& before) {
    for (std::uint8_t number = 0; number < register_count; ++number) {
        if ((kept_by_calls & set_of(number)) != 0) {
            set(number, before.at(number));
        }
    }
    forget_below_stack_pointer();
}

/// That is where a callee has its frame.
void SymbolicMachine::forget_below_stack_pointer() {
    const Place top = values_.place_of(registers_[rsp]);
    std::erase_if(cells_, [&](const Cell& cell) {
        return cell.place.base == top.base && is_below(cell.place.offset, top.offset);
    });
}

void SymbolicMachine::wait_in_call(bool callee_wrote_elsewhere) {
    clobber(~frame_registers);
    forget_below_stack_pointer();
    if (callee_wrote_elsewhere) {
        // Arguments on the stack belong to the callee, even in a frame that no pointer leads to.
        forget_stores();
        store(values_.unknown(), word_bytes, std::nullopt);
    }
}

bool SymbolicMachine::expect_to_repeat(std::span<const Instruction> loop) {
    bool stores_through_pointers = false;
    for (const Instruction& instruction : loop) {
        if (instruction.flow == Flow::call) {
            stores_through_pointers = true;
        } else if (instruction.access == AccessKind::store) {
            const Place place = values_.place_of(address_of(instruction.memory));
            const bool is_fixed = (instruction.memory.registers() & ~frame_registers) == 0;
            stores_through_pointers |= !is_fixed || !(is_stack(place.base) || is_static(place.base));
            for (Cell& cell : cells_) {
                cell.may_last = cell.may_last && !(is_fixed && overlaps(cell, place, instruction.access_size));
            }
        }
    }
    return stores_through_pointers;
}

} // namespace memsample::x86
