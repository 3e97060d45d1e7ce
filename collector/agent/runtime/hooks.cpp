// The C library functions that the agent replaces, so that it learns what a native thread does to its
// handlers, its code and its children. They run as the program's own code does, natively or translated.
// Most just call the real function in the code cache, where system_calls.cpp sees the rest.

#include "runtime/hooks.hpp"

#include "protocol/system.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/gates.hpp"
#include "runtime/signal_actions.hpp"

#include <alloca.h>
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdarg>

// Each has a name of its own in C++, as the headers declare the real ones with other types.
#define EXPORTED_AS(name) asm(#name) __attribute__((visibility("default")))

#define ALWAYS_WATCHED(apply)                                                                                          \
    apply(execve) apply(execveat) apply(fexecve) apply(execv) apply(execvp) apply(execvpe) apply(posix_spawn)          \
        apply(posix_spawnp) apply(system) apply(popen) apply(dlclose) apply(pthread_cancel)
#define SETS_HANDLER(apply) apply(signal) apply(bsd_signal) apply(sysv_signal) apply(__sysv_signal) apply(sigset)
#define OTHER_HOOKS(apply)                                                                                             \
    apply(sigaction) apply(mprotect) apply(prctl) apply(setrlimit) apply(setrlimit64) apply(prlimit) apply(prlimit64)  \
        apply(syscall)
#define ALL_HOOKS(apply) ALWAYS_WATCHED(apply) SETS_HANDLER(apply) OTHER_HOOKS(apply)

namespace memsample::agent {
namespace {

#define HOOK_ENUMERATOR(name) of_##name,
#define HOOK_NAME(name) #name,
enum class Hook : std::uint8_t { ALL_HOOKS(HOOK_ENUMERATOR) };
constexpr std::array hook_names{ALL_HOOKS(HOOK_NAME)};

/// Every hooked function takes at most so many words, and ignores more.
using Words = std::array<long, 7>;
using Function = long (*)(long, long, long, long, long, long, long);

std::array<std::atomic<void*>, hook_names.size()> next_functions;

void* next_function(Hook hook) {
    std::atomic<void*>& function = next_functions[static_cast<std::size_t>(hook)];
    if (function.load(std::memory_order_relaxed) == nullptr) {
        function.store(::dlsym(RTLD_NEXT, hook_names[static_cast<std::size_t>(hook)]), std::memory_order_relaxed);
    }
    return function.load(std::memory_order_relaxed);
}

long forward(Hook hook, const Words& words) {
    return reinterpret_cast<Function>(next_function(hook))(words[0], words[1], words[2], words[3], words[4], words[5],
                                                           words[6]);
}

long watch(Hook hook, const Words& words, bool is_needed = true) {
    if (!is_needed) {
        return forward(hook, words);
    }
    memsample_hold();
    const long result = forward(hook, words);
    memsample_release();
    return result;
}

bool limits_addresses(long resource) {
    return static_cast<int>(resource) == RLIMIT_AS || static_cast<int>(resource) == RLIMIT_DATA;
}

template <class Pointer> long as_word(Pointer pointer) {
    return static_cast<long>(word_of(pointer));
}

long exec_with_list(Hook hook, const char* path, const char* first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    std::size_t count = 1;
    for (const char* argument = first; argument != nullptr; ++count) {
        argument = va_arg(counted, const char*);
    }
    va_end(counted);
    auto** const arguments = static_cast<const char**>(alloca(count * sizeof first));
    for (std::size_t index = 0; index < count; ++index) {
        arguments[index] = index == 0 ? first : va_arg(rest, const char*);
    }
    return watch(hook, {as_word(path), as_word(arguments), hook == Hook::of_execve ? va_arg(rest, long) : 0});
}

} // namespace

void* memsample_next_syscall = nullptr;

void resolve_hooks() {
    for (std::size_t index = 0; index < hook_names.size(); ++index) {
        next_function(static_cast<Hook>(index));
    }
    memsample_next_syscall = next_function(Hook::of_syscall);
}

#define DEFINE_HOOK(name, result)                                                                                      \
    long hook_##name(long a, long b, long c, long d, long e, long f) EXPORTED_AS(name);                                \
    long hook_##name(long a, long b, long c, long d, long e, long f) {                                                 \
        const Hook hook = Hook::of_##name;                                                                             \
        Words words{a, b, c, d, e, f};                                                                                 \
        return result;                                                                                                 \
    }

#define DEFINE_WATCHED(name) DEFINE_HOOK(name, watch(hook, words))
ALWAYS_WATCHED(DEFINE_WATCHED)

#define DEFINE_HANDLER_SETTER(name)                                                                                    \
    DEFINE_HOOK(name, (words[1] = wrap_handler(b), unwrap_handler(forward(hook, words))))
SETS_HANDLER(DEFINE_HANDLER_SETTER)

DEFINE_HOOK(mprotect, watch(hook, words, may_have_translated(a, a + b)))
DEFINE_HOOK(prctl, watch(hook, words,
                         static_cast<int>(a) == PR_SET_SECCOMP || static_cast<int>(a) == PR_SET_SYSCALL_USER_DISPATCH))
DEFINE_HOOK(setrlimit, watch(hook, words, limits_addresses(a)))
DEFINE_HOOK(setrlimit64, watch(hook, words, limits_addresses(a)))
DEFINE_HOOK(prlimit, watch(hook, words, limits_addresses(b)))
DEFINE_HOOK(prlimit64, watch(hook, words, limits_addresses(b)))

#define DEFINE_LIST_EXEC(name, with_array)                                                                             \
    long hook_##name(const char* path, const char* first, ...) EXPORTED_AS(name);                                      \
    long hook_##name(const char* path, const char* first, ...) {                                                       \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        const long result = exec_with_list(Hook::of_##with_array, path, first, rest);                                  \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_LIST_EXEC(execl, execv)
DEFINE_LIST_EXEC(execlp, execvp)
DEFINE_LIST_EXEC(execle, execve)

int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) EXPORTED_AS(sigaction);
int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
    struct sigaction wrapped {};
    if (action != nullptr) {
        wrapped = *action;
        wrapped.sa_handler = std::bit_cast<sighandler_t>(wrap_handler(word_of(action->sa_handler)));
    }
    const auto result = static_cast<int>(
        forward(Hook::of_sigaction, {signal, action != nullptr ? as_word(&wrapped) : 0, as_word(old_action)}));
    if (result == 0 && old_action != nullptr) {
        old_action->sa_handler = std::bit_cast<sighandler_t>(unwrap_handler(word_of(old_action->sa_handler)));
    }
    return result;
}

long memsample_watched_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    return watch(Hook::of_syscall, {number, first, second, third, fourth, fifth, sixth});
}

} // namespace memsample::agent
