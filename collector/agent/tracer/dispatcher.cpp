#include "tracer/dispatcher.hpp"

#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "tracer/burst.hpp"
#include "tracer/code_cache.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"
#include "tracer/output.hpp"
#include "tracer/signal_actions.hpp"
#include "tracer/signal_stack.hpp"
#include "tracer/system_calls.hpp"
#include "tracer/threads.hpp"

#include <asm/prctl.h>
#include <linux/futex.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>

namespace memsample::agent {
namespace {

bool may_record() {
    return channel().paused == 0 && !memsample_stopped;
}

void stop_if_unwanted() {
    if (!recorder_listens() || is_sandboxed() || (channel().settings.mode == Mode::bursts && !wants_ticks())) {
        stop_process(Obstacle::none);
    }
}

void start_tracing(Context& context) {
    context.activity = Activity::tracing;
    context.has_traced = true;
    write_piece(context, PieceKind::entered, nullptr, 0);
}

void stop_recording(Context& context) {
    if (context.activity == Activity::pacing || context.activity == Activity::bursting) {
        end_burst(context);
    }
    close_segment(context);
    context.activity = Activity::watching;
}

void go_native(Context& context) {
    stop_recording(context);
    context.holds = 0;
    context.is_inside = false;
}

/// Hooks mark their start and end by calling these, so the ways to them are never linked.
bool obey_hook(Context& context) {
    if (context.pc == word_of(&memsample_hold)) {
        context.held_below = context.holds++ == 0 ? context.registers[rsp] : context.held_below;
    } else if (context.pc == word_of(&memsample_release)) {
        context.holds -= context.holds > 0 ? 1 : 0;
    } else {
        return false;
    }
    context.pc = word_of(&memsample_do_nothing);
    return true;
}

void set_up_cursor(Context& context) {
    if (context.activity == Activity::watching) {
        context.cursor = 0;
        context.set_limit(1 << 20);
    } else if (context.activity != Activity::pacing && context.output.open == nullptr) {
        open_piece(context, context.activity == Activity::bursting ? burst_bytes_left(context) : segment_bytes);
    }
}

/// Sets where the thread goes on, and its r11 there.
void choose_next_code(Context& context, std::uint32_t way_in) {
    context.is_in_call = false;
    run_lap_clock(context, false);
    stop_if_unwanted();
    way_in = obey_hook(context) ? EXIT_NONE : way_in;
    if (!may_record()) {
        stop_recording(context);
    }
    const std::uint8_t* code = nullptr;
    if (!memsample_stopped &&
        (context.activity != Activity::watching || context.holds > 0 || awaits_breakpoints(context))) {
        look_for_patches_now_and_then();
        code = translation_for(context, way_in);
        if (code == nullptr) {
            stop_process(Obstacle::out_of_room);
        }
    }
    code != nullptr ? set_up_cursor(context) : go_native(context);
    context.resume_at = code != nullptr ? word_of(code) : context.pc;
    context.resume_r11 = code != nullptr ? context.cursor : context.registers[r11];
    run_lap_clock(context, true);
}

/// With the program's signals unblocked, since the wait can be long.
[[noreturn]] void wait_for_recorder(Context& context, std::uint32_t backlog) {
    // It wakes only to see whether the recorder has died, and ever more rarely, as thousands may be waiting.
    static constexpr std::array<timespec, 4> patience{{{0, 100'000'000}, {0, 200'000'000}, {0, 500'000'000}, {1, 0}}};
    const timespec& until_next_check = patience[std::min<std::size_t>(context.output.waits++, patience.size() - 1)];
    context.call = {SYS_futex, word_of(&channel().backlog), FUTEX_WAIT, backlog, word_of(&until_next_check)};
    context.call_is_programs = false;
    context.is_in_call = true;
    memsample_call_gate();
}

void on_limit(Context& context) {
    if (context.activity == Activity::watching) {
        // An exception or a longjmp can leave a hook without its release.
        context.holds = context.registers[rsp] > context.held_below ? 0 : context.holds;
    } else if (context.activity != Activity::tracing) {
        if (!continue_burst(context)) {
            stop_recording(context);
        }
    } else if (close_piece(context); !open_piece(context, segment_bytes) && may_record() && recorder_listens()) {
        if (const std::uint32_t backlog = channel().backlog; backlog > 0) {
            wait_for_recorder(context, backlog);
        } else if (!open_piece(context, segment_bytes)) {
            note_obstacle(Obstacle::out_of_room);
            leave(context);
        }
    }
}

/// Whether a trace should have had this thread all along.
bool joins_late(const Context& context) {
    return !context.has_traced && channel().resumed_at == 0;
}

/// Points gs at the context. False if the program has a use for that register.
bool take_gs(Context& context) {
    std::uint64_t gs = 0;
    if (system_call(SYS_arch_prctl, ARCH_GET_GS, &gs) != 0 || (gs != 0 && !is_context(gs))) {
        stop_process(Obstacle::own_gs);
        return false;
    }
    if (gs != word_of(&context)) {
        system_call(SYS_arch_prctl, ARCH_SET_GS, &context);
    }
    return true;
}

/// For a context that is inside already, so that no other thread unmaps the cache meanwhile.
bool try_to_open_cache() {
    const Obstacle obstacle = memsample_stopped ? Obstacle::none : open_code_cache();
    if (obstacle == Obstacle::no_descriptor) {
        note_obstacle(obstacle);
    } else if (obstacle != Obstacle::none) {
        stop_process(obstacle);
    }
    return !memsample_stopped && obstacle == Obstacle::none;
}

[[noreturn]] void enter_by_hook(Context& context) {
    if (!try_to_open_cache()) {
        leave(context);
    }
    if (is_trace(channel().settings.mode) && may_record() && !is_guest_in_this_memory()) {
        start_tracing(context);
    }
    resume(context);
}

} // namespace

void enter_by_tick(Context& context) {
    const bool bursts = channel().settings.mode == Mode::bursts;
    stop_if_unwanted();
    if (!may_record() || (bursts && !plan_burst(context)) || !take_gs(context)) {
        return;
    }
    wrap_all_handlers();
    context.is_inside = true;
    context.exit = EXIT_NONE;
    if (!try_to_open_cache()) {
        context.is_inside = false;
    } else if (bursts) {
        start_burst(context);
    } else {
        if (joins_late(context)) {
            note_obstacle(Obstacle::late_start);
        }
        start_tracing(context);
    }
}

void resume(Context& context) {
    choose_next_code(context, EXIT_NONE);
    memsample_resume_gate();
}

void leave(Context& context) {
    go_native(context);
    context.resume_at = context.pc;
    context.resume_r11 = context.registers[r11];
    memsample_resume_gate();
}

void return_from_signal(Context& context, std::uint64_t frame) {
    greg_t* const saved = std::bit_cast<ucontext_t*>(frame)->uc_mcontext.gregs;
    if ((saved[REG_EFL] & trapping_flags) != 0) {
        note_obstacle(Obstacle::checking_flags);
        go_native(context);
        memsample_return_from_signal(frame);
    }
    context.pc = saved[REG_RIP];
    context.registers[rsp] = saved[REG_RSP];
    context.registers[r11] = saved[REG_R11];
    choose_next_code(context, EXIT_NONE);
    saved[REG_RIP] = static_cast<greg_t>(context.resume_at);
    saved[REG_R11] = static_cast<greg_t>(context.resume_r11);
    memsample_return_from_signal(frame);
}

std::uint32_t settle_exit(Context& context) {
    const std::uint32_t number = context.exit;
    context.exit = EXIT_NONE;
    if (number >= EXIT_FIRST_STUB) {
        context.pc = exit_numbered(number).pc;
    } else if (number == EXIT_CALL_DONE && context.call_is_programs) {
        complete_system_call(context, context.call_result);
    }
    return number == EXIT_CALL_DONE ? EXIT_NONE : number;
}

void memsample_dispatch(Context& context) {
    run_lap_clock(context, false);
    const std::uint32_t number = settle_exit(context);
    switch (number >= EXIT_FIRST_STUB ? exit_numbered(number).kind : ExitKind::onward) {
    case ExitKind::onward:
        choose_next_code(context, number);
        memsample_resume_gate();
    case ExitKind::limit:
        on_limit(context);
        break;
    case ExitKind::stale:
        discard_block_of(number);
        break;
    case ExitKind::system_call:
        make_system_call(context);
    case ExitKind::obstacle:
        if (exit_numbered(number).obstacle == Obstacle::unreadable_code) {
            // Code may be mapped there later.
            discard_block_of(number);
        }
        if (context.activity != Activity::watching) {
            note_obstacle(exit_numbered(number).obstacle);
        }
        leave(context);
    }
    resume(context);
}

void memsample_on_cloned(Context& context) {
    adopt_context(context);
    if (context.is_forked) {
        // The stack that it has inherited is another context's, which is free here.
        take_signal_stack(context);
        if (!try_to_open_cache()) {
            leave(context);
        }
    }
    if (context.is_offered) {
        offer_for_ticks(context);
    }
    if (context.has_traced) {
        start_tracing(context);
    }
    resume(context);
}

void memsample_on_native_hold(const std::uint64_t* saved) {
    if (memsample_stopped || is_sandboxed()) {
        return;
    }
    const std::uint64_t mask = block_signals();
    stop_if_unwanted();
    Context* const context = memsample_stopped ? nullptr : context_of_this_thread();
    // One that is inside already is under a handler that the agent has not seen installed.
    if (context != nullptr && !context->is_inside && take_gs(*context)) {
        context->registers[rbx] = saved[0];
        context->registers[rbp] = saved[1];
        std::copy_n(&saved[2], 4, &context->registers[r12]);
        context->registers[rsp] = word_of(&saved[6]);
        context->flags = 0;
        context->signal_mask = mask;
        context->pc = word_of(&memsample_hold);
        context->is_inside = true;
        context->exit = EXIT_NONE;
        memsample_run_on_own_stack(enter_by_hook);
    }
    change_mask(SIG_SETMASK, mask);
}

} // namespace memsample::agent
