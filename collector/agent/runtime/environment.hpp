#pragma once

// How the agent gets into a program: by two entries at the end of its environment, which the agent
// removes before any of the program's code runs, and adds again at each exec that can take it.

#include "runtime/context.hpp"

namespace memsample::agent {

/// The channel's entry; null if the environment doesn't end with one. `environment` is the kernel's array.
char** find_agent_entry(char** environment);
/// Removes the two entries that end with `last`, and blanks their text.
void remove_agent_entries(char** last);

/// What to pass to the exec in place of `environment`. The contract in dispatcher.hpp holds.
std::uint64_t environment_for_exec(Context& context, int folder, std::uint64_t path, std::uint64_t environment);

} // namespace memsample::agent
