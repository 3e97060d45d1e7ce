#include "tracer/exec_shield.hpp"

#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "base/signals.hpp"

namespace memsample::agent {
namespace {

KernelAction action_before;
std::atomic<int> execs_under_way = 0;

/// A vfork child gets no ticks, and the memory here is its parent's. A sandboxed process has had its last tick.
bool needs_shield() {
    return is_connected() && channel().settings.ticks_outlive_exec && !is_sandboxed() && !has_parents_id();
}

} // namespace

void tracer::before_exec() {
    if (needs_shield()) {
        if (execs_under_way++ == 0) {
            action_before = action_of(tick_signal);
        }
        set_action(tick_signal, {ignoring_handler});
    }
}

void tracer::after_failed_exec() {
    if (execs_under_way > 0 && needs_shield() && --execs_under_way == 0) {
        set_action(tick_signal, action_before);
    }
}

void drop_exec_shield() {
    if (execs_under_way.exchange(0) > 0) {
        set_action(tick_signal, action_before);
    }
}

} // namespace memsample::agent
