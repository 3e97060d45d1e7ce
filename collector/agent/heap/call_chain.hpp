#pragma once

// The calling thread's call chain, with no frame pointers, no lock and no allocation. It reads the stack only where
// that is known to be mapped, so wrong unwind tables give a wrong chain and never a crash.

#include <cstdint>
#include <span>

namespace memsample::agent {

/// Fills in return addresses, innermost first. Of the agent's own, it keeps only allocation calls. Where .eh_frame
/// gives out, a sketch of the stack follows them; see protocol/stack_sketch.hpp. Returns the number of words.
std::size_t find_call_chain(std::span<std::uint64_t> chain);

} // namespace memsample::agent
