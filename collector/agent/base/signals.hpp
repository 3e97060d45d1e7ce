#pragma once

// Signal actions and masks as the kernel has them, past the C library and past every hook.

#include "protocol/system.hpp"

namespace memsample::agent {

inline constexpr std::uint64_t default_handler = 0;
inline constexpr std::uint64_t ignoring_handler = 1;
/// The flag of an action whose handler returns to `restorer`.
inline constexpr std::uint64_t has_restorer = 0x0400'0000;

struct KernelAction {
    std::uint64_t handler = default_handler;
    std::uint64_t flags = 0;
    std::uint64_t restorer = 0;
    std::uint64_t mask = 0;
};

extern "C" [[gnu::visibility("hidden")]] const std::uint8_t memsample_restorer[];

constexpr std::uint64_t bit_for(int signal) {
    return std::uint64_t{1} << static_cast<unsigned>(signal - 1) % 64;
}

inline KernelAction action_of(int signal) {
    KernelAction action;
    system_call(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask);
    return action;
}

inline void set_action(int signal, const KernelAction& action) {
    system_call(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
}

/// For a handler that stands where the program has none.
inline void take_default_action(int signal) {
    set_action(signal, {});
    system_call(SYS_tkill, system_call(SYS_gettid), signal);
}

/// `how` is as for sigprocmask. Returns the mask from before.
inline std::uint64_t change_mask(int how, std::uint64_t mask) {
    std::uint64_t before = 0;
    system_call(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

} // namespace memsample::agent
