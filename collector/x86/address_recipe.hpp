#pragma once

#include "x86/recipe.hpp"
#include "x86/route.hpp"

namespace memsample::x86 {

/// How to compute an address that an instruction used, from the thread's state as the instruction left it.
class AddressRecipe {
public:
    AddressRecipe() = default;
    /// For the access of instruction `index`, which has just run. Where it overwrote a register, as
    /// `mov (%rax),%rax` does, the value is rebuilt from the code that led there. See run_up_to for `find_callee`.
    AddressRecipe(const FunctionCode& code, std::size_t index, const FindCallee& find_callee);

    const Recipe& address() const { return address_; }
    /// For when the index is gone: a place in the same array, or 0.
    std::uint64_t anchor(const Snapshot& snapshot) const;
    /// Whether the access is in a loop that stores through no pointer, and so leaves alone the arrays that it reads.
    bool is_in_reading_loop() const { return is_in_reading_loop_; }

private:
    Recipe address_;
    Recipe without_indices_;
    Recipe without_any_term_;
    bool is_in_reading_loop_ = false;
};

/// The operand's address with the registers as they are.
Recipe recipe_of_operand(const MemoryOperand& memory);

/// For the function `caller`, in which the query's return offset lies. It is empty unless the instruction before that
/// calls the query's callee directly: another function could have changed the register, and then jumped there.
Recipe recipe_of_argument(const FunctionCode& caller, const ArgumentQuery& query, const FindCallee& find_callee);

} // namespace memsample::x86
