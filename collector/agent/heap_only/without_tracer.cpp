// What stands in the tracer's place in libmemsample-heap.so.

#include "base/sandbox.hpp"
#include "base/tracer_link.hpp"
#include "heap_only/clock_guard.hpp"

namespace memsample::agent::tracer {

void start() {
    if (may_have_inline_seccomp()) {
        guard_clock();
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
void step_aside(Obstacle /*obstacle*/) {}
void give_back_addresses() {}
void expect_full_signal_queue() {}

} // namespace memsample::agent::tracer
