#pragma once

// A quick look through machine code, without decoding it, for system calls that go past the C library.

#include <cstdint>
#include <span>

namespace memsample::agent {

using Code = std::span<const std::uint8_t>;

inline constexpr std::uint64_t x86_execve = 59;
inline constexpr std::uint64_t x86_execveat = 322;
inline constexpr std::uint64_t x86_prctl = 157;
inline constexpr std::uint64_t x86_seccomp = 317;

/// The agent itself searches a program of this size. Every exec pays for that, at about 0.1 ms a MiB.
inline constexpr std::size_t most_code_searched_at_start = 2 << 20;

/// The offset of the next bytes that could be x86's `syscall` instruction; the code's size if there are none.
std::size_t find_system_call(Code code, std::size_t from);
/// Whether x86 code seems to move the number of `prctl` or `seccomp` anywhere.
bool names_restricting_call(Code code);
/// Whether Arm64 code has both: a system call, and a move of one of those numbers.
bool arm_code_may_restrict_calls(Code code);

} // namespace memsample::agent
