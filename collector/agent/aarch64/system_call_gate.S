/* The C library's `syscall`. Most calls go straight on, as one that forks needs its own stack frame. */

#include "entry/watched_calls.inc"

.macro divert numbers:vararg
    .irp number, \numbers
    cmp w0, #\number
    b.eq .Lwatch
    .endr
.endm

    .text
    .balign 4
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    divert_watched_calls
    adrp x16, memsample_next_syscall
    ldr x16, [x16, :lo12:memsample_next_syscall]
    cbz x16, .Lwatch
    br x16
.Lwatch:
    b memsample_watched_syscall
    .cfi_endproc
    .size syscall, . - syscall

    .section .note.GNU-stack, "", @progbits
