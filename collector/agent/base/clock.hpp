#pragma once

// The monotonic clock for hooks, read in the kernel's vDSO. A system call could be forbidden, and the C library's
// function could be another library's fake.

#include <cstdint>

namespace memsample::agent {

/// With `is_traced`, the vDSO's loads would show up as the program's, and the tracer sees a sandbox coming.
void start_clock(bool is_traced);

std::uint64_t note_time();
/// Up to 10 ms old. It needs no time stamp counter, which seccomp's strict mode takes away.
std::uint64_t rough_time();
/// Whether the calling thread is in `note_time`.
bool is_reading_clock();

} // namespace memsample::agent
