#pragma once

// Optimised code seldom addresses memory through the register that a variable is in. This works back from an
// instruction's address, through copies, sums and loads, to all the values that it was made from.

#include "names/type_clue.hpp"
#include "x86/function_code.hpp"

namespace memsample::x86 {

/// The nearest first. `code_base` is the run-time address of the code's offset 0.
std::vector<TypeClue> trace_pointer(const FunctionCode& code, std::size_t index, std::uint64_t code_base);

/// Likewise for the value that a register has before the instruction.
std::vector<TypeClue> trace_register(const FunctionCode& code, std::size_t index, std::uint8_t number,
                                     std::uint64_t code_base);

/// Whether the operand is a fixed distance from the stack pointer or the frame pointer.
bool is_stack_slot(const MemoryOperand& memory);

/// Where the pointer goes that a call returns. `index` is the instruction after the call.
std::vector<TypeClue> trace_result(const FunctionCode& code, std::size_t index, std::uint64_t code_base);

} // namespace memsample::x86
