#include "tracer/system_calls.hpp"

#include "base/environment.hpp"
#include "base/limits.hpp"
#include "base/process.hpp"
#include "tracer/code_cache.hpp"
#include "tracer/dispatcher.hpp"
#include "tracer/exec_shield.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"
#include "tracer/output.hpp"
#include "tracer/signal_actions.hpp"
#include "tracer/signal_stack.hpp"

#include <asm/prctl.h>
#include <sched.h>
#include <sys/mman.h>

namespace memsample::agent {
namespace {

[[noreturn]] void stop_before_call(Context& context, Obstacle obstacle) {
    stop_process(obstacle);
    leave(context);
}

/// Signals stay blocked until the child has a context of its own.
[[noreturn]] void clone_thread(Context& context, std::uint64_t flags) {
    Context* const child = claim_context_for_child();
    if (child == nullptr) {
        note_obstacle(Obstacle::out_of_room);
        leave(context);
    }
    child->registers = context.registers;
    child->pc = context.pc;
    child->flags = context.flags;
    child->signal_mask = context.signal_mask;
    child->is_inside = true;
    child->is_forked = (flags & CLONE_VM) == 0;
    // A child that only shares the memory is soon gone, and gets no ticks.
    child->is_offered = child->is_forked || (flags & CLONE_THREAD) != 0;
    child->program_stack = child->is_forked ? context.program_stack : stack_t{};
    child->has_traced = context.activity == Activity::tracing;
    // The child of posix_spawn must be watched until its exec, on whatever stack.
    child->holds = (flags & CLONE_THREAD) == 0 ? context.holds : 0;
    child->held_below = UINT64_MAX;
    complete_system_call(*child, 0);
    const bool is_forked = child->is_forked;
    const long result = memsample_clone_gate(child);
    if (result < 0 || is_forked || (flags & CLONE_VFORK) != 0) {
        free_context(*child);
    }
    complete_system_call(context, result);
    resume(context);
}

/// The agent's own calls mean the kernel's real state.
void stand_in_for_signal_call(Context& context) {
    const auto& call = context.call;
    if (is_agent_code(context.pc)) {
        return;
    }
    const std::optional<long> result = static_cast<int>(call[0]) == SYS_sigaltstack
                                           ? change_signal_stack(call[1], call[2], context.registers[rsp])
                                           : change_signal_action(static_cast<int>(call[1]), call[2], call[3], call[4]);
    if (result) {
        complete_system_call(context, *result);
        resume(context);
    }
}

std::uint64_t environment_in_cache(Context& context, int folder, std::uint64_t path, std::uint64_t environment) {
    tracer::before_exec();
    const LibraryScope scope;
    return may_follow_exec() ? environment_for_exec(exec_room_of(context), folder, path, environment) : environment;
}

void watch_arch_prctl(Context& context, std::uint64_t request, std::uint64_t value) {
    constexpr std::uint64_t enable_shadow_stack = 0x5001;
    if (request == ARCH_SET_GS || request == enable_shadow_stack) {
        stop_before_call(context, request == ARCH_SET_GS ? Obstacle::own_gs : Obstacle::shadow_stack);
    }
    context.thread_pointer = request == ARCH_SET_FS ? value : context.thread_pointer;
}

} // namespace

void make_system_call(Context& context) {
    const auto& registers = context.registers;
    auto& call = context.call = {registers[rax], registers[rdi], registers[rsi], registers[rdx],
                                 registers[r10], registers[r8],  registers[r9]};
    context.call_is_programs = true;
    if (static_cast<int>(call[0]) == SYS_rt_sigreturn) {
        return_from_signal(context, registers[rsp]);
    }
    // The call may block, or change what is mapped.
    close_piece(context);
    switch (static_cast<int>(call[0])) {
    case SYS_rt_sigaction:
    case SYS_sigaltstack:
        stand_in_for_signal_call(context);
        break;
    case SYS_fork:
        clone_thread(context, 0);
    case SYS_vfork:
        clone_thread(context, CLONE_VM | CLONE_VFORK);
    case SYS_clone:
        clone_thread(context, call[1]);
    case SYS_clone3:
        clone_thread(context, is_readable(call[1]) ? *std::bit_cast<const std::uint64_t*>(call[1]) : 0);
    case SYS_exit:
    case SYS_exit_group:
        leave(context);
    case SYS_execve:
        close_segment(context);
        call[3] = environment_in_cache(context, AT_FDCWD, call[1], call[3]);
        break;
    case SYS_execveat:
        close_segment(context);
        call[4] = environment_in_cache(context, static_cast<int>(call[1]), call[2], call[4]);
        break;
    case SYS_mremap:
        if ((call[4] & MREMAP_FIXED) != 0) {
            forget_code(call[5], call[5] + call[3]);
        }
        [[fallthrough]];
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        forget_code(call[1], call[1] + call[2]);
        break;
    case SYS_mmap:
        if ((call[4] & MAP_FIXED) != 0) {
            forget_code(call[1], call[1] + call[2]);
        }
        break;
    case SYS_arch_prctl:
        watch_arch_prctl(context, call[1], call[2]);
        break;
    default:
        prepare_for_call(static_cast<int>(call[0]), call[1], call[2], call[3]);
        break;
    }
    if (memsample_stopped) {
        leave(context);
    }
    context.is_in_call = true;
    memsample_call_gate();
}

void complete_system_call(Context& context, long result) {
    if (is_exec(context.registers[rax])) {
        tracer::after_failed_exec();
    }
    context.pc += 2;
    context.registers[rax] = static_cast<std::uint64_t>(result);
    context.registers[rcx] = context.pc;
    context.registers[r11] = context.flags;
}

} // namespace memsample::agent
