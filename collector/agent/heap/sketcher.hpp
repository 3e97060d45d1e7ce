#pragma once

// Sketches the calling thread's stack; see protocol/stack_sketch.hpp. It takes no lock, makes no system call, and reads
// only what is surely mapped.

#include <cstdint>
#include <span>

namespace memsample::agent {

/// For a frame whose callee's return address has just been read. Returns how many words of `room` it filled.
std::size_t sketch_stack(std::span<std::uint64_t> room, std::uint64_t stack_pointer, std::uint64_t frame_pointer);

} // namespace memsample::agent
