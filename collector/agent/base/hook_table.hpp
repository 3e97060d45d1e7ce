#pragma once

// The C library functions that the agent replaces. Hooks run as the program's own code does, natively or translated,
// and keep their frames small, since the program's stack may be.

#include "protocol/system.hpp"

// Each has a name of its own in C++, as the headers declare the real ones with other types.
#define EXPORTED_AS(name) asm(#name) __attribute__((visibility("default")))

#define ALLOCATES(apply)                                                                                               \
    apply(malloc) apply(calloc) apply(realloc) apply(free) apply(posix_memalign) apply(aligned_alloc) apply(memalign)  \
        apply(valloc) apply(pvalloc) apply(mmap) apply(munmap) apply(mremap) apply(dlclose)
#define STARTS_PROGRAM(apply)                                                                                          \
    apply(execve) apply(execv) apply(execvp) apply(execveat) apply(fexecve) apply(execvpe) apply(posix_spawn)          \
        apply(posix_spawnp) apply(system) apply(popen) apply(pclose) apply(fclose)
#define CONFINES_PROCESS(apply)                                                                                        \
    apply(prctl) apply(setrlimit) apply(prlimit) apply(mlockall) apply(unshare) apply(setns) apply(syscall)
#define SETS_HANDLER(apply) apply(signal) apply(bsd_signal) apply(sysv_signal) apply(__sysv_signal) apply(sigset)
#define CHANGES_CODE(apply) apply(mprotect) apply(pkey_mprotect) apply(pwrite) apply(lseek) apply(ptrace)
#define CONCERNS_THREADS(apply)                                                                                        \
    apply(sigaction) apply(pthread_create) apply(thrd_create) apply(pthread_cancel) apply(longjmp) apply(__longjmp_chk)
#define ALL_HOOKS(apply)                                                                                               \
    ALLOCATES(apply)                                                                                                   \
    STARTS_PROGRAM(apply) CONFINES_PROCESS(apply) SETS_HANDLER(apply) CHANGES_CODE(apply) CONCERNS_THREADS(apply)

/// Defines the hook `name`, of the arguments `a` to `f`, which are also its `words`.
#define DEFINE_HOOK(name, result)                                                                                      \
    long hook_##name(long a, long b, long c, long d, long e, long f) EXPORTED_AS(name);                                \
    long hook_##name(long a, long b, long c, long d, long e, long f) {                                                 \
        [[maybe_unused]] Words words{a, b, c, d, e, f};                                                                \
        return result;                                                                                                 \
    }

namespace memsample::agent {

#define HOOK_ENUMERATOR(name) of_##name,
/// The next function of `of_detour` is the one whose address is the last of its Words.
enum class Hook : std::uint8_t { ALL_HOOKS(HOOK_ENUMERATOR) of_detour, count };

/// Every hooked function takes at most so many words, and ignores more.
using Words = std::array<long, 7>;

#pragma GCC visibility push(hidden)
extern std::array<void*, static_cast<std::size_t>(Hook::count)> next_functions;
extern "C" void* memsample_next_syscall;
#pragma GCC visibility pop

/// Finds the functions that the hooks stand in for. Later it could be in a signal handler, or after a vfork.
void resolve_hooks();

std::string_view name_of_hook(Hook hook);

void* find_missing_function(Hook hook);
/// False for a function that this C library lacks.
bool has_next_function(Hook hook);

inline void* next_function(Hook hook) {
    void* const next = next_functions[static_cast<std::size_t>(hook)];
    if (next == nullptr) [[unlikely]] {
        return find_missing_function(hook);
    }
    return next;
}

template <class Result, class... Arguments> Result call_next(Hook hook, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(next_function(hook))(arguments...);
}

inline long forward(Hook hook, const Words& words) {
    return call_next<long>(hook, words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
}

/// Whether no other library stands between this hook and the C library.
bool is_next_the_c_library(Hook hook);

template <class Pointer> long as_word(Pointer pointer) {
    return static_cast<long>(word_of(pointer));
}

} // namespace memsample::agent
