#pragma once

// Before Linux 5.13, a thread's ticks go on after its exec until the recorder learns of that, and the first would kill
// a program without a handler. An ignored signal stays ignored, so there the tick's signal is ignored for the exec, as
// glibc's own posix_spawn does it. `tracer::before_exec` and `tracer::after_failed_exec` do that, and
// nothing on newer kernels.

#include "base/tracer_link.hpp"

namespace memsample::agent {

constexpr bool is_exec(std::uint64_t call_number) {
    return static_cast<int>(call_number) == SYS_execve || static_cast<int>(call_number) == SYS_execveat;
}

/// Before a thread is cancelled, which takes the same signal. An exec that ran natively may have failed unseen.
void drop_exec_shield();

} // namespace memsample::agent
