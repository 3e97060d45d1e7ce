/* The way into a detour. Its stub puts its address in x16, which no call preserves, and jumps to its gate. The gate
   hands that address to a function of detours.cpp, after the allocator's own arguments. */

#include "base/label.inc"
#include "heap/detour_layout.h"

    .text
    .balign DETOUR_STUB_BYTES
label memsample_detour_stubs
    .cfi_startproc
    .set offset, 0
    .rept DETOUR_COUNT
    adrp x16, memsample_detours + offset
    add x16, x16, :lo12:memsample_detours + offset
    ldr x17, [x16]
    br x17
    .set offset, offset + DETOUR_BYTES
    .endr

/* The two common sorts of function have at most five arguments. */
label memsample_allocating_gate
    mov x5, x16
    b memsample_allocate_by_detour

label memsample_freeing_gate
    mov x5, x16
    b memsample_free_by_detour

label memsample_general_gate
    mov x6, x16
    mov x7, x30                          /* the caller */
    b memsample_call_by_detour
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
