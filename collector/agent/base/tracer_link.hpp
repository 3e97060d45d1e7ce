#pragma once

// All that the rest of the agent asks of the tracer. libmemsample-agent.so answers with the tracer's own code, and
// libmemsample-heap.so with heap_only/without_tracer.cpp.

#include "base/hook_table.hpp"
#include "protocol/obstacle.hpp"

namespace memsample::agent::tracer {

/// Once, before any of the program's code runs.
void start();
bool is_running();
/// In the child, after the C library's fork.
void follow_fork();

/// Calls the real function so that the tracer sees its system calls, if it is running.
long watch(Hook hook, const Words& words);
/// Whether a change to this memory could make translations stale.
bool may_have_translated(std::uint64_t start, std::uint64_t end);
/// Makes the calling thread obey a change of the channel's state at once.
void look_again();
/// For the C library's `syscall`, with the number as the first word. It is called where nothing else cares for the
/// call.
long watch_system_call(const Words& words);

/// Around an exec, so that no tick kills the next program. See tracer/exec_shield.hpp.
void before_exec();
void after_failed_exec();

/// Stops for good, and returns once the process runs natively and gets no more ticks.
void step_aside(Obstacle obstacle);
/// Stops for good, and unmaps what it has reserved.
void give_back_addresses();
/// Before the program lowers its limit on queued signals.
void expect_full_signal_queue();

} // namespace memsample::agent::tracer
