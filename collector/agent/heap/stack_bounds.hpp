#pragma once

// Reads the calling thread's stack only where that is known to be mapped. The bounds of a thread's own stack are
// known without a system call. A coroutine's is tried a page at a time.

#include <cstdint>

namespace memsample::agent {

/// Any address above all frames of the first thread.
void set_top_of_first_stack(const void* address);

/// Before a walk that starts here.
void note_stack_pointer(std::uint64_t stack_pointer);
bool read_stack(std::uint64_t address, std::uint64_t& value);
/// 0 if the walk is on a coroutine's stack.
std::uint64_t top_of_own_stack();

} // namespace memsample::agent
