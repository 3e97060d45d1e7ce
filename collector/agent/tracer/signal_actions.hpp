#pragma once

// Each of the program's signal handlers is installed behind a thunk of its own, which never changes.
// So the kernel's table is the only state: masks and flags work as they do alone, in vfork children too.
// Any thread may call these at any time, and they take no lock.

#include "base/signals.hpp"

namespace memsample::agent {

/// The slot of a handler that does nothing.
inline constexpr unsigned ignoring_slot = 0;
/// The slot of one that takes the default action.
inline constexpr unsigned default_slot = 1;

/// Its thunk. What is no handler, or is a thunk already, stays as it is.
std::uint64_t wrap_handler(int signal, std::uint64_t handler);
std::uint64_t unwrap_handler(std::uint64_t handler);
/// Whether it is a thunk that the agent has put where the program has no handler.
bool stands_for_no_handler(std::uint64_t handler);

/// Catches ticks, and wraps the handlers that were installed where no hook saw it.
void wrap_all_handlers();

/// From here on a tick runs no code at all.
void ignore_ticks();
/// Returns the mask from before.
std::uint64_t block_signals();

/// The program's rt_sigaction. Only while all signals are blocked.
long change_signal_action(int signal, std::uint64_t action, std::uint64_t old_action, std::uint64_t mask_bytes);

} // namespace memsample::agent
