/* The C library's `syscall`. Most calls go straight on, as one that forks needs its own stack frame. */

#include <asm/unistd.h>

.macro divert numbers:vararg
    .irp number, \numbers
    cmp $\number, %edi
    je memsample_watched_syscall
    .endr
.endm

    .text
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    cmp $__NR_futex, %edi
    je .Lgo_on
    divert __NR_mmap, __NR_munmap, __NR_mremap, __NR_mprotect, __NR_pkey_mprotect, __NR_execve, __NR_execveat
    divert __NR_seccomp, __NR_prctl, __NR_setrlimit, __NR_prlimit64, __NR_mlockall, __NR_unshare, __NR_setns
    divert __NR_rt_sigaction, __NR_sigaltstack
.Lgo_on:
    mov memsample_next_syscall(%rip), %rax
    test %rax, %rax
    jz memsample_watched_syscall
    jmp *%rax
    .cfi_endproc
    .size syscall, . - syscall

    .section .note.GNU-stack, "", @progbits
