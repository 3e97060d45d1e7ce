#pragma once

// Follows the pointer that an allocating call returns forwards, through registers and stack slots, to all the places
// that it is stored in.

#include "names/type_clue.hpp"
#include "x86/function_code.hpp"

namespace memsample::x86 {

/// The ends of the function's jumps to `target`, which leave no frame. None if `entry` is a stub of the PLT.
std::optional<std::vector<std::uint64_t>> tail_calls(const FunctionCode& code, std::uint64_t entry,
                                                     std::uint64_t target);

/// `bytes` are those of all the function, and `call` is the index of a call or a tail call. `calls_allocator` says that
/// the callee may be posix_memalign, which returns the pointer through its first argument.
CallClues trace_call(const FunctionCode& code, ByteSpan bytes, std::size_t call, bool calls_allocator,
                     std::uint64_t code_base);

} // namespace memsample::x86
