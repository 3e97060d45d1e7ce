// The calls through the C library's `syscall` that the agent cares for. system_call_gate.S picks them out.

#include "base/exec_hooks.hpp"
#include "base/limits.hpp"
#include "base/tracer_link.hpp"
#include "heap/mapping_hooks.hpp"

namespace memsample::agent {

extern "C" long memsample_watched_syscall(long number, long first, long second, long third, long fourth, long fifth,
                                          long sixth) {
    Words words{number, first, second, third, fourth, fifth, sixth};
    switch (static_cast<int>(number)) {
    case SYS_mmap:
        return map_memory(Hook::of_syscall, words, __builtin_return_address(0));
    case SYS_munmap:
        return unmap_memory(Hook::of_syscall, words);
    case SYS_mremap:
        return remap_memory(Hook::of_syscall, words, __builtin_return_address(0));
    case SYS_execve:
        return start_program(Hook::of_syscall, words, {1, 3});
    case SYS_execveat:
        return start_program(Hook::of_syscall, words, {2, 4, false, static_cast<int>(first)});
    case SYS_rt_sigaction:
    case SYS_sigaltstack:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return tracer::watch_system_call(words);
    default:
        break;
    }
    prepare_for_call(static_cast<int>(number), first, second, third);
    const long result = forward(Hook::of_syscall, words);
    if (static_cast<int>(number) == SYS_mlockall) {
        unlock_own_memory();
    }
    return result;
}

} // namespace memsample::agent
