#include "tracer/signal_actions.hpp"

#include "base/process.hpp"
#include "support/page_size.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"

#include <csignal>

namespace memsample::agent {
namespace {

std::uint64_t thunk_of(unsigned slot) {
    return word_of(memsample_thunks) + std::uint64_t{slot} * HANDLER_THUNK_BYTES;
}

KernelAction wrapped(int signal, KernelAction action) {
    // A tick that can't be queued comes as SIGIO, which must not kill the program.
    const bool needs_stand_in = signal == tick_signal ? action.handler <= ignoring_handler
                                                      : signal == SIGIO && action.handler == default_handler;
    if (needs_stand_in) {
        memsample_handlers[ignoring_slot] = word_of(&memsample_do_nothing);
        memsample_handlers[default_slot] = word_of(&take_default_action);
        action = {thunk_of(action.handler == default_handler ? default_slot : ignoring_slot), has_restorer,
                  word_of(memsample_restorer)};
    }
    action.flags |= signal == tick_signal || needs_stand_in ? SA_SIGINFO | SA_RESTART | SA_ONSTACK : 0;
    action.handler = wrap_handler(signal, action.handler);
    action.mask &= ~bit_for(tick_signal);
    return action;
}

} // namespace

std::array<std::atomic<std::uint64_t>, HANDLER_SLOTS> memsample_handlers;
std::atomic<std::uint64_t> memsample_blocked_signals = ~(bit_for(SIGCHLD) | bit_for(SIGURG) | bit_for(SIGWINCH));

std::uint64_t block_signals() {
    return change_mask(SIG_BLOCK, memsample_blocked_signals);
}

void ignore_ticks() {
    if (unwrap_handler(action_of(tick_signal).handler) <= ignoring_handler) {
        set_action(tick_signal, {ignoring_handler});
    }
}

std::uint64_t wrap_handler(int signal, std::uint64_t handler) {
    // Small numbers and -1 are SIG_IGN and its like.
    if (handler + 1 < smallest_page_bytes || memsample_stopped) {
        return handler;
    }
    memsample_blocked_signals |= bit_for(signal);
    if (unwrap_handler(handler) != handler) {
        return handler;
    }
    for (unsigned slot = default_slot + 1; slot < HANDLER_SLOTS; ++slot) {
        if (std::uint64_t held = 0;
            memsample_handlers[slot].compare_exchange_strong(held, handler) || held == handler) {
            return thunk_of(slot);
        }
    }
    stop_process(Obstacle::out_of_room);
    return handler;
}

std::uint64_t unwrap_handler(std::uint64_t handler) {
    const std::uint64_t slot = (handler - word_of(memsample_thunks)) / HANDLER_THUNK_BYTES;
    if (slot <= default_slot) {
        return slot == default_slot ? default_handler : ignoring_handler;
    }
    return slot < HANDLER_SLOTS ? memsample_handlers[slot].load() : handler;
}

bool stands_for_no_handler(std::uint64_t handler) {
    return handler == thunk_of(ignoring_slot) || handler == thunk_of(default_slot);
}

void wrap_all_handlers() {
    for (int signal = 1; signal < NSIG; ++signal) {
        const KernelAction action = action_of(signal);
        if (const KernelAction wanted = wrapped(signal, action); wanted.handler != action.handler) {
            set_action(signal, wanted);
        }
    }
}

long change_signal_action(int signal, std::uint64_t action, std::uint64_t old_action, std::uint64_t mask_bytes) {
    KernelAction wanted;
    if (is_readable(action) && is_readable(action + offsetof(KernelAction, mask))) {
        wanted = *std::bit_cast<const KernelAction*>(action);
        // posix_spawn ignores the tick's signal, for the next program to inherit.
        wanted = wanted.handler == ignoring_handler ? wanted : wrapped(signal, wanted);
        action = word_of(&wanted);
    }
    const long result = system_call(SYS_rt_sigaction, signal, action, old_action, mask_bytes);
    if (result == 0 && old_action != 0) {
        auto& old = *std::bit_cast<KernelAction*>(old_action);
        old.flags = stands_for_no_handler(old.handler) ? 0 : old.flags;
        old.handler = unwrap_handler(old.handler);
    }
    return result;
}

} // namespace memsample::agent
