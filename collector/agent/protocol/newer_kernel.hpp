#pragma once

// Numbers that the headers of Linux 4.18 lack. A program that is built with those may run on any later kernel.

namespace memsample::agent {

// This advice for madvise only saves faults, so the refusal of a kernel before 5.14 does no harm.
inline constexpr int populate_for_reading = 22;
inline constexpr int populate_for_writing = 23;

inline constexpr int clone3_call = 435;
/// MREMAP_DONTUNMAP
inline constexpr int remap_keeps_old_range = 4;
/// PR_SET_SYSCALL_USER_DISPATCH
inline constexpr int set_call_dispatch = 59;

} // namespace memsample::agent
