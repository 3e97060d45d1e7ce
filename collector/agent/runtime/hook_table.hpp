#pragma once

// The C library functions that the agent replaces. Hooks run as the program's own code does, natively or translated.

#include "protocol/system.hpp"

// Each has a name of its own in C++, as the headers declare the real ones with other types.
#define EXPORTED_AS(name) asm(#name) __attribute__((visibility("default")))

#define ALWAYS_WATCHED(apply) apply(dlclose) apply(pthread_cancel) apply(mlockall) apply(system) apply(popen)
#define SETS_HANDLER(apply) apply(signal) apply(bsd_signal) apply(sysv_signal) apply(__sysv_signal) apply(sigset)
#define STARTS_PROGRAM(apply)                                                                                          \
    apply(execve) apply(execv) apply(execvp) apply(execveat) apply(fexecve) apply(execvpe) apply(posix_spawn)          \
        apply(posix_spawnp)
#define ALLOCATES(apply)                                                                                               \
    apply(malloc) apply(calloc) apply(realloc) apply(free) apply(posix_memalign) apply(aligned_alloc) apply(memalign)  \
        apply(valloc) apply(pvalloc) apply(mmap) apply(munmap) apply(mremap)
#define OTHER_HOOKS(apply)                                                                                             \
    apply(sigaction) apply(mprotect) apply(pkey_mprotect) apply(prctl) apply(setrlimit) apply(setrlimit64)             \
        apply(prlimit) apply(prlimit64) apply(syscall)
#define ALL_HOOKS(apply)                                                                                               \
    ALLOCATES(apply) ALWAYS_WATCHED(apply) SETS_HANDLER(apply) STARTS_PROGRAM(apply) OTHER_HOOKS(apply)

/// Defines the hook `name`, of the arguments `a` to `f`, which are also its `words`.
#define DEFINE_HOOK(name, result)                                                                                      \
    long hook_##name(long a, long b, long c, long d, long e, long f) EXPORTED_AS(name);                                \
    long hook_##name(long a, long b, long c, long d, long e, long f) {                                                 \
        [[maybe_unused]] Words words{a, b, c, d, e, f};                                                                \
        return result;                                                                                                 \
    }

namespace memsample::agent {

#define HOOK_ENUMERATOR(name) of_##name,
enum class Hook : std::uint8_t { ALL_HOOKS(HOOK_ENUMERATOR) count };

/// Every hooked function takes at most so many words, and ignores more.
using Words = std::array<long, 7>;

#pragma GCC visibility push(hidden)
extern std::array<void*, static_cast<std::size_t>(Hook::count)> next_functions;
#pragma GCC visibility pop

/// Finds the functions that the hooks stand in for. Later it could be in a signal handler, or after a vfork.
void resolve_hooks();

inline void* next_function(Hook hook) {
    if (next_functions[static_cast<std::size_t>(hook)] == nullptr) [[unlikely]] {
        resolve_hooks();
    }
    return next_functions[static_cast<std::size_t>(hook)];
}

template <class Result, class... Arguments> Result call_next(Hook hook, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(next_function(hook))(arguments...);
}

inline long forward(Hook hook, const Words& words) {
    return call_next<long>(hook, words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
}

/// Calls the real function in the code cache, where system_calls.cpp sees the rest.
long watch(Hook hook, const Words& words, bool is_needed = true);

template <class Pointer> long as_word(Pointer pointer) {
    return static_cast<long>(word_of(pointer));
}

} // namespace memsample::agent
