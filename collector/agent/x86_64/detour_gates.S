/* The way into a detour. Its stub puts its address in r11, which no call preserves, and jumps to its gate. The gate
   hands that address to a function of detours.cpp, after the allocator's own arguments. */

#include "base/label.inc"
#include "heap/detour_layout.h"

    .text
    .balign DETOUR_STUB_BYTES
label memsample_detour_stubs
    .cfi_startproc
    .set offset, 0
    .rept DETOUR_COUNT
    lea memsample_detours + offset(%rip), %r11
    jmp *(%r11)
    .balign DETOUR_STUB_BYTES
    .set offset, offset + DETOUR_BYTES
    .endr

/* The two common sorts of function have at most five arguments, which leaves a register. */
label memsample_allocating_gate
    mov %r11, %r9
    jmp memsample_allocate_by_detour

label memsample_freeing_gate
    mov %r11, %r9
    jmp memsample_free_by_detour

label memsample_general_gate
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    push 8(%rsp)                         /* the caller */
    .cfi_adjust_cfa_offset 8
    push %r11
    .cfi_adjust_cfa_offset 8
    call memsample_call_by_detour
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
