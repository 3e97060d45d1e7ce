#include "x86/address_recipe.hpp"

#include "x86/recipe_writer.hpp"

#include <utility>

namespace memsample::x86 {

AddressRecipe::AddressRecipe(const FunctionCode& code, std::size_t index, const FindCallee& find_callee) {
    const Instruction& access = code.instructions()[index];
    // With a segment, the result is a distance from the thread pointer.
    MemoryOperand memory = access.memory;
    const bool has_segment = std::exchange(memory.segment_relative, false);
    if (access.access == AccessKind::unknown) {
        return;
    }
    const bool is_intact = (access.writes & memory.registers()) == 0 && !memory.vector_index;
    if (is_intact || (access.operation == Operation::push && access.access == AccessKind::store)) {
        address_ = recipe_of_operand(memory);
        return;
    }
    // The calling convention of 32-bit code is another.
    SymbolicMachine machine = run_up_to(code, index, memory.wraps_at_32_bits ? FindCallee() : find_callee);
    const ValueId address = machine.address_of(memory);
    machine.run(access);
    const std::span<const Instruction> loop = code.loop_around(index);
    is_in_reading_loop_ = !machine.expect_to_repeat(loop) && !loop.empty();

    const auto new_writer = [&] {
        return RecipeWriter(machine, code.instructions().front().offset, memory.wraps_at_32_bits);
    };
    RecipeWriter writer = new_writer();
    address_ = writer.exactly(address);
    if (has_segment && memory.base == no_register) {
        // A displacement beside a lone index is where a thread-local array starts.
        without_indices_ = recipe_of_operand({.displacement = memory.displacement + memory.scale});
    } else if (!has_segment && !writer.always_works()) {
        without_indices_ = new_writer().roughly(address, RecipeWriter::Missing::indices);
        without_any_term_ = new_writer().roughly(address, RecipeWriter::Missing::any);
    }
}

std::uint64_t AddressRecipe::anchor(const Snapshot& snapshot) const {
    // Of `(%rdi,%rdx)`, either register can be the pointer. No offset into an array is as large as this.
    constexpr std::uint64_t surely_a_pointer = std::uint64_t{1} << 36;
    if (const auto place = without_indices_.evaluate(snapshot)) {
        return *place;
    }
    const std::uint64_t rest = without_any_term_.evaluate(snapshot).value_or(0);
    return rest >= surely_a_pointer ? rest : 0;
}

Recipe recipe_of_operand(const MemoryOperand& memory) {
    if (memory.segment_relative) {
        return {};
    }
    SymbolicMachine machine(false);
    const ValueId address = machine.address_of(memory);
    return RecipeWriter(machine, 0, memory.wraps_at_32_bits).exactly(address);
}

Recipe recipe_of_argument(const FunctionCode& caller, const ArgumentQuery& query, const FindCallee& find_callee) {
    const std::size_t after = caller.index_at(query.return_offset).value_or(0);
    if (after == 0 || caller.instructions()[after - 1].flow != Flow::call ||
        caller.instructions()[after - 1].target != query.callee) {
        return {};
    }
    SymbolicMachine machine = run_up_to(caller, after - 1, find_callee);
    const ValueId argument = machine.registers().at(query.number);
    machine.wait_in_call(query.callee_wrote_elsewhere);
    machine.expect_to_repeat(caller.loop_around(after - 1));
    return RecipeWriter(machine, caller.instructions().front().offset, false).exactly(argument);
}

} // namespace memsample::x86
