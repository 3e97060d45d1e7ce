/* The C library's `syscall`. Most calls go straight on, as one that forks needs its own stack frame. */

#include "entry/watched_calls.inc"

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
    divert_watched_calls
.Lgo_on:
    mov memsample_next_syscall(%rip), %rax
    test %rax, %rax
    jz memsample_watched_syscall
    jmp *%rax
    .cfi_endproc
    .size syscall, . - syscall

    .section .note.GNU-stack, "", @progbits
