#pragma once

// What the agent knows of seccomp. Under a filter any system call may kill the program, and only a system call could
// tell that there is one. So the agent stops at a filter that it sees coming, and is careful where one may come unseen.

#include <cstdint>

namespace memsample::agent {

/// Whether this system call may forbid the agent's own, or its clock.
bool restricts_system_calls(std::uint64_t number, std::uint64_t first, std::uint64_t second, std::uint64_t third);
/// Before such a call. Stops all of the agent for good.
void stop_for_seccomp();
bool is_sandboxed();

/// Looks through the code of the program, if it is small, for a `syscall` instruction that could install a filter.
void look_for_inline_seccomp();
bool may_have_inline_seccomp();

/// For a call that the agent can do without.
bool may_make_system_calls();

} // namespace memsample::agent
