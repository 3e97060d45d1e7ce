/* What all of the agent needs, and C++ can't say. */

#include "base/label.inc"

#include <asm/unistd.h>

    .text
label memsample_call_on_stack            /* calls rdx, with rsp at rcx */
    .cfi_startproc
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rcx, %rsp
    call *%rdx
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

/* Calls rdx with the mark from rcx in the registers that a small function is least likely to use. None keeps it. */
label memsample_call_marked
    .cfi_startproc
    push %r15
    .cfi_adjust_cfa_offset 8
    .cfi_offset %r15, -16
    .irp register, r15, r11, r10
    mov %rcx, %\register
    .endr
    xor %ecx, %ecx
    call *%rdx
    xor %r10d, %r10d
    xor %r11d, %r11d
    pop %r15
    .cfi_adjust_cfa_offset -8
    .cfi_restore %r15
    ret
    .cfi_endproc

    nop                                  /* an unwinder looks at the byte before, which must have no rule */
label memsample_restorer                 /* unwinders know a signal frame by these very bytes */
    mov $__NR_rt_sigreturn, %rax
    syscall

/* The compiler's own calls must not reach the C library's versions, which use vector registers. */
label memcpy
label memmove
    mov %rdi, %rax
    mov %rdx, %rcx
    mov %rdi, %r8
    sub %rsi, %r8
    cmp %rdx, %r8
    jb .Lbackwards
    rep movsb
    ret
.Lbackwards:
    mov -1(%rsi, %rcx), %dl
    mov %dl, -1(%rdi, %rcx)
    loop .Lbackwards
    ret

label memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret

    .section .note.GNU-stack, "", @progbits
