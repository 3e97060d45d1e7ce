#pragma once

#include "elf/code_layout.hpp"
#include "x86/code_paths.hpp"

namespace memsample {

/// The unwind rule for an interrupted instruction in code that has none, such as Go's or a JIT's.
///
/// In a leaf with no frame, in a prologue and at the end of an epilogue, the frame pointer is the caller's, and
/// following it would skip that caller. So this reads on to the return, or to where the frame pointer is set, and keeps
/// track of the stack on the way. There is no rule if every way meets a call first, by which time a function has its
/// frame.
std::optional<UnwindRule> unwind_rule_from_code(const x86::FindInstruction& find, std::uint64_t offset);

} // namespace memsample
