#pragma once

// Decides where a thread goes next. Everything here runs with all signals blocked, on the context's
// own stack unless it says otherwise, and with the program's whole state in the context.
//
// Going native is always safe here, so that is what happens whenever something is in doubt.

#include "tracer/context.hpp"

namespace memsample::agent {

/// Makes a native thread's context one that is inside, if it can afford a burst or should join a trace.
void enter_by_tick(Context& context);

/// Runs on from the context's pc, in the cache or natively.
[[noreturn]] void resume(Context& context);
/// Runs on natively from the context's pc.
[[noreturn]] void leave(Context& context);
/// Does an rt_sigreturn with the stack pointer at `frame`, and runs on in the cache or natively.
[[noreturn]] void return_from_signal(Context& context, std::uint64_t frame);

/// Makes the context's pc true, whatever exit it took, and returns that exit's number. Any stack will do.
std::uint32_t settle_exit(Context& context);

} // namespace memsample::agent
