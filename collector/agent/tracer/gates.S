/*
 * The ways between translated code and the agent's C++ code. gates.hpp has their contracts.
 *
 * A signal may arrive at any instruction here that runs with signals unblocked. Each label starts a
 * stretch in which the program's state is in known places, and native_state.cpp relies on their order.
 * Nothing between memsample_miss_gate and memsample_thunks changes the flags before they are saved.
 */

#include "base/label.inc"
#include "translate/context_layout.h"

#include <asm/unistd.h>

#define HOME(number) %gs:CONTEXT_REGISTERS + 8 * number
#define CALL(index) %gs:CONTEXT_CALL + 8 * index
#define SIG_BLOCK 0
#define SIG_SETMASK 2
#define ARCH_SET_GS 0x1001
#define TICK_SIGNAL 32
#define SIGIO 29
#define POLL_IN 1
#define FRAME_RIP 168
#define FRAME_SIGINFO 304

.macro save reg, number
    mov %\reg, HOME(\number)
.endm
.macro restore reg, number
    mov HOME(\number), %\reg
.endm
/* All but rsp and r11. */
.macro each_register action
    \action rax, 0;  \action rcx, 1;  \action rdx, 2;  \action rbx, 3;  \action rbp, 5
    \action rsi, 6;  \action rdi, 7;  \action r8, 8;   \action r9, 9;   \action r10, 10
    \action r12, 12; \action r13, 13; \action r14, 14; \action r15, 15
.endm

/* The new mask is at rsi, and the old one goes to rdx. */
.macro set_signal_mask how=SIG_SETMASK
    mov $\how, %edi
    mov $8, %r10d
    mov $__NR_rt_sigprocmask, %eax
    syscall
.endm

.macro return_to_program_stack
    pushq %gs:CONTEXT_FLAGS
    popfq
    restore rsp, 4
    mov %gs:CONTEXT_SELF, %rsi
    lea CONTEXT_SIGNAL_MASK(%rsi), %rsi
    mov $0, %edx
    set_signal_mask
.endm

.macro load_call
    mov CALL(0), %rax; mov CALL(1), %rdi; mov CALL(2), %rsi; mov CALL(3), %rdx
    mov CALL(4), %r10; mov CALL(5), %r8;  mov CALL(6), %r9
.endm

    .text
    .balign 64
label memsample_miss_gate                /* the pc is in rax; rax and rcx are at home */
    mov %rax, %gs:CONTEXT_PC
    movl $EXIT_LOOKUP_MISS, %gs:CONTEXT_EXIT
label memsample_miss_noted               /* from here on, the exit tells the pc */
    restore rax, 0
    restore rcx, 1
label memsample_enter_gate               /* as at the entry of a block */
    each_register save
    save rsp, 4
    mov %r11, %gs:CONTEXT_CURSOR
label memsample_all_at_home
    lea memsample_blocked_signals(%rip), %rsi
    mov %gs:CONTEXT_SELF, %rdx
    lea CONTEXT_SIGNAL_MASK(%rdx), %rdx
    set_signal_mask SIG_BLOCK
    mov %gs:CONTEXT_STACK, %rsp
    pushfq
    popq %gs:CONTEXT_FLAGS
    lea memsample_dispatch(%rip), %rdi
label memsample_run_on_own_stack
    mov %gs:CONTEXT_STACK, %rsp
    pushq $0
    popfq
    mov %rdi, %rax
    mov %gs:CONTEXT_SELF, %rdi
    call *%rax

label memsample_resume_gate
    return_to_program_stack
    each_register restore
    mov %gs:CONTEXT_RESUME_R11, %r11
    jmp *%gs:CONTEXT_RESUME_AT

label memsample_call_gate
    return_to_program_stack
    load_call
    syscall
label memsample_call_returned            /* rax is the call's result */
    mov %rax, %gs:CONTEXT_CALL_RESULT
    movl $EXIT_CALL_DONE, %gs:CONTEXT_EXIT
label memsample_call_noted
    jmp memsample_all_at_home

    .balign HANDLER_THUNK_BYTES
label memsample_thunks
    .set slot, 0
    .rept HANDLER_SLOTS
    mov $slot, %r8d
    jmp memsample_signal_entry
    .balign HANDLER_THUNK_BYTES
    .set slot, slot + 1
    .endr

label memsample_signal_entry             /* r8 is the slot; rdi, rsi and rdx are the handler's arguments */
    lea 8(%rsp), %rax
    cmp %rax, %rdx
    jne .Lto_handler                     /* not the kernel's call, but a handler that chains to the one before it */
    lea memsample_miss_gate(%rip), %r10
    mov FRAME_RIP(%rdx), %rax
    sub %r10, %rax
    cmp $memsample_gates_end - memsample_miss_gate, %rax
    jb .Lto_agent
    mov FRAME_RIP(%rdx), %rax
    sub memsample_cache_start(%rip), %rax
    cmp memsample_cache_bytes(%rip), %rax
    jb .Lto_agent
    mov %rsp, %rax
    sub memsample_rooms_start(%rip), %rax
    cmp memsample_rooms_bytes(%rip), %rax
    jb .Lto_agent                        /* the frame is on the agent's stack */
    cmpb $0, memsample_stopped(%rip)
    jne .Lnot_for_sigio
    cmp $SIGIO, %edi
    je .Lto_agent
.Lnot_for_sigio:
    cmp $TICK_SIGNAL, %edi
    jne .Lto_handler
    cmpl $POLL_IN, 8(%rsi)
    je .Lto_agent
.Lto_handler:
    lea memsample_handlers(%rip), %r10
    xor %eax, %eax
    jmp *(%r10, %r8, 8)
.Lto_agent:
    mov %edi, %r9d
label memsample_signal_accepted          /* r8 is the slot, r9 the signal, and the kernel's frame is at rsp */
    lea memsample_blocked_signals(%rip), %rsi
    lea -8(%rsp), %rdx
    set_signal_mask SIG_BLOCK
    mov -8(%rsp), %rcx
    mov %rsp, %rax
    push %rcx; push %r9; push %r8; push %rax /* a Delivery */
    mov %rsp, %rdi
    push %rax
    call memsample_on_signal
    pop %rax
    pop %rax; pop %r8; pop %r9; pop %rcx
    mov %rax, %rsp
    mov %rcx, -8(%rsp)
    lea -8(%rsp), %rsi
    xor %edx, %edx
    set_signal_mask
    mov %r9d, %edi
    lea 8 + FRAME_SIGINFO(%rsp), %rsi
    lea 8(%rsp), %rdx
    jmp .Lto_handler
label memsample_gates_end

/* The rest runs natively, or with all signals blocked. */

label memsample_return_from_signal
    mov %rdi, %rsp
    jmp memsample_restorer

label memsample_clone_gate
    push %rbx
    push %rbp
    mov %rdi, %rbx
    mov %rsp, %rbp
    load_call
    syscall
    test %rax, %rax
    jz .Lchild
    pop %rbp
    pop %rbx
    ret
.Lchild:
    mov $ARCH_SET_GS, %edi
    mov %rbx, %rsi
    mov $__NR_arch_prctl, %eax
    syscall
    cmp %rsp, %rbp
    je .Lkeeps_stack
    save rsp, 4
.Lkeeps_stack:
    lea memsample_on_cloned(%rip), %rdi
    jmp memsample_run_on_own_stack

label memsample_hold
    .cfi_startproc
    push %r15; push %r14; push %r13; push %r12; push %rbp; push %rbx
    mov %rsp, %rdi
    push %rax
    .cfi_adjust_cfa_offset 56
    call memsample_on_native_hold
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    ret
label memsample_release
    ret
label memsample_do_nothing
    ret
    .cfi_endproc

label memsample_thread_start             /* it leaves no frame below the program's routine */
    .cfi_startproc
    push %rax
    .cfi_adjust_cfa_offset 8
    call memsample_on_thread_start
    pop %rdi
    .cfi_adjust_cfa_offset -8
    mov %rdx, %rdi
    jmp *%rax
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
