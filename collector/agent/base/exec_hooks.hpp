#pragma once

// Carries the agent into the next program. A running tracer sees the exec itself. Otherwise the hooks pass on a new
// environment.

#include "base/hook_table.hpp"

#include <spawn.h>

namespace memsample::agent {

/// Which of a function's words hold what.
struct ExecShape {
    std::uint8_t path;
    std::uint8_t environment;
    bool searches = false;
    int folder = AT_FDCWD;
    const posix_spawn_file_actions_t* actions = nullptr;
};

/// Calls the real function. It changes `words`.
long start_program(Hook hook, Words& words, const ExecShape& shape);

} // namespace memsample::agent
