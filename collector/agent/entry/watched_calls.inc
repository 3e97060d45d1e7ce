/* The calls through the C library's `syscall` that go to system_call_hook.cpp. Each gate defines `divert`. */

#include <asm/unistd.h>

.macro divert_watched_calls
    divert __NR_mmap, __NR_munmap, __NR_mremap, __NR_mprotect, __NR_pkey_mprotect, __NR_execve, __NR_execveat
    divert __NR_seccomp, __NR_prctl, __NR_setrlimit, __NR_prlimit64, __NR_mlockall, __NR_unshare, __NR_setns
    divert __NR_rt_sigaction, __NR_sigaltstack
.endm
