#pragma once

// The calls by which a process confines itself. The agent gets out of the way first.

#include "base/hook_table.hpp"

namespace memsample::agent {

/// Before the system call `number`, with these arguments.
void prepare_for_call(long number, std::uint64_t first, std::uint64_t second, std::uint64_t third);
/// After mlockall. The agent's memory would count against the program's limit.
void unlock_own_memory();

/// Gives back the agent's addresses if another process has set a limit on them. It leaves errno alone.
void obey_address_limit();

/// After an allocation has failed, perhaps under a limit that was set from outside. Returns whether the agent has
/// given back addresses, so that a second try is worth it. It leaves errno alone.
bool make_room_under_limit();

} // namespace memsample::agent
