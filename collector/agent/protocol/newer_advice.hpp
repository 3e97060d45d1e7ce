#pragma once

// Advice for madvise that kernels and their headers have since Linux 5.14. It only saves faults, so an older kernel's
// refusal does no harm.

namespace memsample::agent {

inline constexpr int populate_for_reading = 22;
inline constexpr int populate_for_writing = 23;

} // namespace memsample::agent
