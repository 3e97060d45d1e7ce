// What stands in the tracer's place in libmemsample-heap.so.

#include "base/sandbox.hpp"
#include "base/tracer_link.hpp"
#include "heap_only/clock_guard.hpp"
#include "support/architecture.hpp"

namespace memsample::agent::tracer {

void start() {
    // Only on x86 does a sandbox take the clock away.
    if constexpr (is_x86_64) {
        if (may_have_inline_seccomp()) {
            guard_clock();
        }
    }
}

bool is_running() {
    return false;
}

long watch(Hook hook, const Words& words) {
    return forward(hook, words);
}

long watch_system_call(const Words& words) {
    return forward(Hook::of_syscall, words);
}

bool may_have_translated(std::uint64_t /*start*/, std::uint64_t /*end*/) {
    return false;
}

void follow_fork() {}
void look_again() {}
void before_exec() {}
void after_failed_exec() {}
void step_aside(Obstacle /*obstacle*/) {}
void give_back_addresses() {}
void expect_full_signal_queue() {}

} // namespace memsample::agent::tracer
