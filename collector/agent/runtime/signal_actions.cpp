#include "runtime/signal_actions.hpp"

#include "runtime/gates.hpp"
#include "runtime/process.hpp"

#include <csignal>

namespace memsample::agent {
namespace {

constexpr unsigned default_slot = 1;
constexpr std::uint64_t default_handler = 0;
constexpr std::uint64_t ignoring_handler = 1;
constexpr std::uint64_t has_restorer = 0x0400'0000;

struct KernelAction {
    std::uint64_t handler = 0;
    std::uint64_t flags = 0;
    std::uint64_t restorer = 0;
    std::uint64_t mask = 0;
};

constexpr std::uint64_t bit_for(int signal) {
    return std::uint64_t{1} << static_cast<unsigned>(signal - 1) % 64;
}

std::uint64_t thunk_of(unsigned slot) {
    return word_of(memsample_thunks) + std::uint64_t{slot} * HANDLER_THUNK_BYTES;
}

void take_default_action(int signal) {
    const KernelAction action;
    system_call(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
    system_call(SYS_tkill, system_call(SYS_gettid), signal);
}

KernelAction wrapped(int signal, KernelAction action) {
    if (signal == tick_signal && action.handler <= ignoring_handler) {
        memsample_handlers[ignoring_slot] = word_of(&memsample_do_nothing);
        memsample_handlers[default_slot] = word_of(&take_default_action);
        // Not on the alternate stack, which a program may have freed if it expects no more signals.
        action = {thunk_of(action.handler == default_handler ? default_slot : ignoring_slot), has_restorer,
                  word_of(memsample_restorer)};
    }
    action.flags |= signal == tick_signal ? SA_SIGINFO | SA_RESTART : 0;
    action.handler = wrap_handler(signal, action.handler);
    action.mask &= ~bit_for(tick_signal);
    return action;
}

} // namespace

std::array<std::atomic<std::uint64_t>, HANDLER_SLOTS> memsample_handlers;
std::atomic<std::uint64_t> memsample_blocked_signals = ~(bit_for(SIGCHLD) | bit_for(SIGURG) | bit_for(SIGWINCH));

std::uint64_t block_signals() {
    std::uint64_t before = 0;
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, &memsample_blocked_signals, &before, sizeof before);
    return before;
}

void ignore_ticks() {
    if (KernelAction action; system_call(SYS_rt_sigaction, tick_signal, nullptr, &action, sizeof action.mask) == 0 &&
                             unwrap_handler(action.handler) <= ignoring_handler) {
        action = {ignoring_handler};
        system_call(SYS_rt_sigaction, tick_signal, &action, nullptr, sizeof action.mask);
    }
}

std::uint64_t wrap_handler(int signal, std::uint64_t handler) {
    // Small numbers and -1 are SIG_IGN and its like.
    if (handler + 1 < 4096 || memsample_stopped) {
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

void wrap_all_handlers() {
    for (int signal = 1; signal < NSIG; ++signal) {
        KernelAction action;
        if (system_call(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask) == 0) {
            if (const KernelAction wanted = wrapped(signal, action); wanted.handler != action.handler) {
                system_call(SYS_rt_sigaction, signal, &wanted, nullptr, sizeof action.mask);
            }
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
        std::uint64_t& old_handler = std::bit_cast<KernelAction*>(old_action)->handler;
        old_handler = unwrap_handler(old_handler);
    }
    return result;
}

} // namespace memsample::agent
