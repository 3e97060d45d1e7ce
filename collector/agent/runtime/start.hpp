#pragma once

// The agent's two halves. Heap tracking is light, and runs natively. The tracer reserves addresses and wraps signal
// handlers, so where only the heap is wanted it sleeps until a hook can't do without it.

#include <cstdint>

namespace memsample::agent {

bool tracer_sleeps();
void wake_tracer();
/// For a process that locks its memory, and would lock all that the tracer reserves.
void keep_tracer_asleep();

/// Whether this system call may forbid the agent's own.
bool restricts_system_calls(std::uint64_t number, std::uint64_t first, std::uint64_t second, std::uint64_t third);
/// Stops both halves for good.
void stop_for_seccomp();

} // namespace memsample::agent
