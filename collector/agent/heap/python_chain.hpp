#pragma once

// The Python frames of the calling thread, for an allocation's chain. A frame goes into the chain as a key, and a note
// of its own tells the recorder once what the key stands for, as the code may be gone before the recorder could read
// it.
//
// A thread's frames change only by its own doing, so they hold still during an allocation, with or without the GIL.
// None of this makes a system call.

#include <cstdint>
#include <span>

namespace memsample::agent {

/// Finds out whether the program has a CPython whose frames can be read.
void find_python();

/// Call it before the allocation's note is begun.
void tell_of_python_lines();
/// Puts their keys after the first few of the chain's `depth` native frames, which tell which function allocated. It
/// adds none if any is in doubt. Returns the new depth.
std::size_t add_python_frames(std::span<std::uint64_t> chain, std::size_t depth);

} // namespace memsample::agent
