#pragma once

// What must have run before an instruction, as far as its function's code shows.

#include "x86/function_code.hpp"
#include "x86/symbolic_machine.hpp"

#include <functional>
#include <memory>

namespace memsample::x86 {

/// The whole function that a call to this offset leads to; null if it is not known, or large.
using FindCallee = std::function<std::shared_ptr<const FunctionCode>(std::uint64_t offset)>;

/// A machine that has run what leads up to instruction `index`, and the short functions that this calls last.
/// Without `find_callee`, `code` is taken for a fragment, into which anything may jump.
SymbolicMachine run_up_to(const FunctionCode& code, std::size_t index, const FindCallee& find_callee);

} // namespace memsample::x86
