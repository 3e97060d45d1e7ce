#pragma once

// A tick runs none of the program's code, and ends with its own sigreturn. Signals are blocked throughout.

#include "tracer/signal_frame.hpp"

namespace memsample::agent {

/// Also true of the SIGIO that the kernel sends in place of a tick that finds the queue full. `slot` is its handler's.
bool is_tick(const SignalFrame& frame, unsigned slot);
/// The frame's registers must be the program's own by now.
[[noreturn]] void take_tick(const SignalFrame& frame, bool is_inside);

} // namespace memsample::agent
