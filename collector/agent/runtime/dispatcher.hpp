#pragma once

// Decides where a thread goes next. Everything here runs with all signals blocked, on the context's
// own stack unless it says otherwise, and with the program's whole state in the context.
//
// Going native is always safe here, so that is what happens whenever something is in doubt.

#include "runtime/context.hpp"

namespace memsample::agent {

enum class Entrance : std::uint8_t { hook, tick };

/// For a native thread, on its own stack: a context that it can enter the cache with, or null.
Context* prepare_entry(Entrance entrance);
/// Enters at the context's pc, once the caller has filled in the program's state.
[[noreturn]] void enter(Context& context, Entrance entrance);

/// Runs on from the context's pc, in the cache or natively.
[[noreturn]] void resume(Context& context);
/// Runs on natively from the context's pc.
[[noreturn]] void leave(Context& context);
/// Does the program's rt_sigreturn.
[[noreturn]] void return_from_signal(Context& context);

/// Makes the context's pc true, whatever exit it took, and returns that exit's number. Any stack will do.
std::uint32_t settle_exit(Context& context);

} // namespace memsample::agent
