#include "base/environment.hpp"
#include "base/first_call.hpp"
#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "base/tracer_link.hpp"
#include "heap/sampler.hpp"
#include "heap/stack_bounds.hpp"

#include <pthread.h>

namespace memsample::agent {
namespace {

void after_fork_in_child() {
    if (!is_sandboxed()) {
        follow_fork();
        tracer::follow_fork();
    }
}

} // namespace

void start_agent(int count, char** arguments, char** environment) {
    if (!enter_program(count, arguments, environment)) {
        return;
    }
    start_clock(is_trace(channel().settings.mode));
    look_for_inline_seccomp();
    set_top_of_first_stack(arguments);
    start_notes();
    start_heap_sampling();
    ::pthread_atfork(nullptr, nullptr, after_fork_in_child);
    tracer::start();
}

} // namespace memsample::agent
