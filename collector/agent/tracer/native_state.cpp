// Signals. Whatever a signal interrupts, in the cache or in a gate, its frame is first made to show the
// program's own state, so handlers and unwinders see what they see alone. Nothing ever returns to the
// interrupted place: the frame's pc is translated anew.
//
// This runs on the stack that holds the frame, and needs no more of it than a small handler would.

#include "tracer/code_cache.hpp"
#include "tracer/dispatcher.hpp"
#include "tracer/gates.hpp"
#include "tracer/signal_actions.hpp"
#include "tracer/signal_stack.hpp"
#include "tracer/ticks.hpp"

namespace memsample::agent {
namespace {

/// Brings the registers that aren't at home there.
void gather_state(Context& context, const SignalFrame& frame, const Mark& mark) {
    for (std::uint8_t number = 0; number < no_register; ++number) {
        if ((mark.at_home & bit_of(number)) == 0) {
            context.registers[number] = frame.general(number);
        }
    }
    if (!mark.cursor_at_home) {
        context.cursor = frame.general(r11);
    }
}

void gather_from_cache(Context& context, const SignalFrame& frame) {
    const Spot spot = locate_in_cache(frame.pc());
    const Mark& mark = spot.mark;
    gather_state(context, frame, mark);
    if (mark.accesses_done > 0) {
        auto* const record = std::bit_cast<std::uint8_t*>(context.cursor - mark.advanced);
        if (mark.string_pointer != no_register) {
            __builtin_memcpy(record + mark.record_bytes - 8, &context.registers[mark.string_pointer], 8);
        }
        const std::uint32_t tag = tag_of(spot.first_recipe + mark.accesses_done - 1, mark.record_bytes);
        __builtin_memcpy(record, &tag, sizeof tag);
        context.cursor = word_of(record + mark.record_bytes);
    }
    context.pc = spot.mark.pc == Mark::Pc::in_rax ? frame.general(rax) : spot.pc;
    context.exit = EXIT_NONE;
}

void gather_from_gate(Context& context, const SignalFrame& frame) {
    const std::uint64_t place = frame.pc();
    if (place < word_of(memsample_enter_gate)) {
        gather_state(context, frame,
                     Mark{.at_home = static_cast<std::uint16_t>(bit_of(r11) | bit_of(rax) | bit_of(rcx))});
        if (place < word_of(memsample_miss_noted)) {
            context.pc = frame.general(rax);
            context.exit = EXIT_NONE;
        }
    } else if (place < word_of(memsample_all_at_home)) {
        gather_state(context, frame, Mark{});
    } else if (place >= word_of(memsample_call_returned) && place < word_of(memsample_call_noted)) {
        context.call_result = frame.general(rax);
        context.exit = EXIT_CALL_DONE;
    }
    settle_exit(context);
}

/// Returns whether the thread is one that runs in the cache.
bool restore_native_state(const SignalFrame& frame) {
    const std::uint64_t place = frame.pc();
    const bool in_cache = place - memsample_cache_start < memsample_cache_bytes;
    if (!in_cache && (place < word_of(memsample_miss_gate) || place >= word_of(memsample_thunks))) {
        return false;
    }
    Context& context = current_context();
    in_cache ? gather_from_cache(context, frame) : gather_from_gate(context, frame);
    for (std::uint8_t number = 0; number < no_register; ++number) {
        frame.general(number) = static_cast<greg_t>(context.registers[number]);
    }
    frame.set_pc(context.pc);
    return context.is_inside;
}

/// What has come of a signal and of those that it has interrupted.
struct Settlement {
    bool is_inside = false;
    bool is_tick = false;
    std::uint64_t dropped_signals = 0; ///< ticks, which the kernel has blocked for a handler that won't run
};

/// Whether the signal has come before an earlier one's frame was dealt with.
bool interrupts_signal_entry(const SignalFrame& frame) {
    const std::uint64_t place = frame.pc();
    return place >= word_of(memsample_thunks) && place < word_of(memsample_gates_end) &&
           (place >= word_of(memsample_signal_accepted) || frame.general(rdx) == frame.general(rsp) + 8);
}

SignalFrame settle(SignalFrame frame, unsigned slot, Settlement& settlement);

/// Makes it look as if the signal had come at the first instruction of the earlier one's handler.
SignalFrame settle_outer_frame(const SignalFrame& frame, Settlement& settlement) {
    const std::uint64_t place = frame.pc();
    const auto signal = static_cast<int>(frame.general(place >= word_of(memsample_signal_accepted) ? r9 : rdi));
    const auto slot = static_cast<unsigned>(place < word_of(memsample_signal_entry)
                                                ? (place - word_of(memsample_thunks)) / HANDLER_THUNK_BYTES
                                                : frame.general(r8));
    const SignalFrame outer = settle({static_cast<std::uint64_t>(frame.general(rsp)), signal}, slot, settlement);
    if (settlement.is_tick) {
        settlement.dropped_signals |= bit_for(signal);
        return frame.in_place_of(outer);
    }
    outer.pass_to_handler(
        [&](Register number, std::uint64_t value) { frame.general(number) = static_cast<greg_t>(value); });
    frame.set_pc(memsample_handlers[slot]);
    frame.context().uc_sigmask.__val[0] &= ~settlement.dropped_signals;
    return frame;
}

/// Returns the frame as the program would have got it, and where it would have.
SignalFrame settle(SignalFrame frame, unsigned slot, Settlement& settlement) {
    // The tick's flag is the agent's, and a frame comes to its stack by the flag or by lying below another.
    bool wants_alternate_stack = frame.signal() != tick_signal;
    if (interrupts_signal_entry(frame)) {
        frame = settle_outer_frame(frame, settlement);
        wants_alternate_stack = wants_alternate_stack && (action_of(frame.signal()).flags & SA_ONSTACK) != 0;
    } else {
        settlement.is_inside = restore_native_state(frame);
    }
    settlement.is_tick = is_tick(frame, slot);
    return settlement.is_tick ? frame : move_to_program_stack(frame, wants_alternate_stack);
}

} // namespace

void memsample_on_signal(Delivery& delivery) {
    Settlement settlement;
    const SignalFrame frame =
        settle({delivery.frame, static_cast<int>(delivery.signal)}, static_cast<unsigned>(delivery.slot), settlement);
    if (settlement.is_tick) {
        take_tick(frame, settlement.is_inside);
    }
    delivery.frame = frame.address();
    delivery.handler_mask &= ~settlement.dropped_signals;
    if (!settlement.is_inside) {
        return;
    }
    Context& context = current_context();
    for (std::uint8_t number = 0; number < no_register; ++number) {
        context.registers[number] = frame.general(number);
    }
    frame.pass_to_handler([&](Register number, std::uint64_t value) { context.registers[number] = value; });
    context.pc = memsample_handlers[delivery.slot];
    context.flags = 0;
    context.signal_mask = delivery.handler_mask;
    memsample_run_on_own_stack(resume);
}

} // namespace memsample::agent
