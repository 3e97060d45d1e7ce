// The hooks by which the tracer learns what a native thread does to its handlers, its code and its limits.

#include "heap/call_chain.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/gates.hpp"
#include "runtime/hook_table.hpp"
#include "runtime/signal_actions.hpp"
#include "runtime/start.hpp"

#include <sys/resource.h>

#include <csignal>

namespace memsample::agent {
namespace {

bool is_address_limit(long resource) {
    return static_cast<int>(resource) == RLIMIT_AS || static_cast<int>(resource) == RLIMIT_DATA;
}

long close_library(const Words& words) {
    const long result = watch(Hook::of_dlclose, words);
    forget_unwind_rules();
    return result;
}

long control_process(const Words& words) {
    if (restricts_system_calls(SYS_prctl, words[0], words[1], words[2])) {
        stop_for_seccomp();
    }
    return forward(Hook::of_prctl, words);
}

} // namespace

DEFINE_HOOK(dlclose, close_library(words))
DEFINE_HOOK(prctl, control_process(words))
DEFINE_HOOK(pthread_cancel, watch(Hook::of_pthread_cancel, words))
DEFINE_HOOK(mlockall, (keep_tracer_asleep(), watch(Hook::of_mlockall, words)))
DEFINE_HOOK(mprotect, watch(Hook::of_mprotect, words, may_have_translated(a, a + b)))
DEFINE_HOOK(pkey_mprotect, watch(Hook::of_pkey_mprotect, words, may_have_translated(a, a + b)))
DEFINE_HOOK(setrlimit, watch(Hook::of_setrlimit, words, is_address_limit(a)))
DEFINE_HOOK(setrlimit64, watch(Hook::of_setrlimit64, words, is_address_limit(a)))
DEFINE_HOOK(prlimit, watch(Hook::of_prlimit, words, is_address_limit(b)))
DEFINE_HOOK(prlimit64, watch(Hook::of_prlimit64, words, is_address_limit(b)))

#define DEFINE_HANDLER_SETTER(name)                                                                                    \
    DEFINE_HOOK(name,                                                                                                  \
                (words[1] = wrap_handler(static_cast<int>(a), b), unwrap_handler(forward(Hook::of_##name, words))))
SETS_HANDLER(DEFINE_HANDLER_SETTER)

int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) EXPORTED_AS(sigaction);
int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
    struct sigaction wrapped {};
    if (action != nullptr && !memsample_stopped) {
        wrapped = *action;
        wrapped.sa_handler = std::bit_cast<sighandler_t>(wrap_handler(signal, word_of(action->sa_handler)));
        // A tick that is held back could interrupt a later wait.
        wrapped.sa_mask.__val[0] &= ~(1UL << (tick_signal - 1));
        action = &wrapped;
    }
    const int result = call_next<int>(Hook::of_sigaction, signal, action, old_action);
    if (result == 0 && old_action != nullptr) {
        old_action->sa_handler = std::bit_cast<sighandler_t>(unwrap_handler(word_of(old_action->sa_handler)));
    }
    return result;
}

long memsample_watched_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    if (restricts_system_calls(number, first, second, third)) {
        stop_for_seccomp();
    } else if (static_cast<int>(number) == SYS_execve || static_cast<int>(number) == SYS_execveat) {
        wake_tracer();
    } else if (static_cast<int>(number) == SYS_mlockall) {
        keep_tracer_asleep();
    }
    return watch(Hook::of_syscall, {number, first, second, third, fourth, fifth, sixth});
}

} // namespace memsample::agent
