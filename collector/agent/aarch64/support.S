/* What all of the agent needs, and C++ can't say. */

#include "base/label.inc"

    .text
    .balign 4
label memsample_call_on_stack            /* calls x2, with sp at x3 */
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x3
    blr x2
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc

/* Calls x2. The mark is for the timer's samples, which are not taken here. */
label memsample_call_marked
    .cfi_startproc
    mov x16, x2
    br x16
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
