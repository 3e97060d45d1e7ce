#include "os/stacks.hpp"

#include "os/limits.hpp"
#include "support/units.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace memsample {
namespace {

/// The usual size, unless that would take much of a limited address space.
std::size_t wanted_stack_bytes() {
    return memory_limit().value_or(UINT64_MAX) < 1024 * mib ? mib : 8 * mib;
}

void set_thread_stack_bytes(std::size_t bytes) {
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, bytes);
    ::pthread_setattr_default_np(&attributes);
    ::pthread_attr_destroy(&attributes);
}

/// makecontext can pass only integers to its function.
struct {
    const std::function<int()>* work;
    int result;
} switched_call;

} // namespace

int run_with_own_stacks(const std::function<int()>& work) {
    constexpr std::size_t guard_bytes = 64 * kib;
    const std::size_t bytes = wanted_stack_bytes();
    set_thread_stack_bytes(bytes);
    // The first stack grows on demand, which fails with a crash once a limit on memory is reached.
    if (rlimit limit{}; !memory_limit() && ::getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur >= bytes) {
        return work();
    }
    void* const stack = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        return work();
    }
    ::mprotect(stack, guard_bytes, PROT_NONE);
    // Another thread would not do: the work forks, and samples itself by the process's id.
    ucontext_t caller{};
    ucontext_t callee{};
    ::getcontext(&callee);
    callee.uc_stack = {.ss_sp = stack, .ss_size = bytes};
    callee.uc_link = &caller;
    switched_call.work = &work;
    const auto enter = [] { switched_call.result = (*switched_call.work)(); };
    ::makecontext(&callee, enter, 0);
    ::swapcontext(&caller, &callee);
    ::munmap(stack, bytes);
    return switched_call.result;
}

} // namespace memsample
