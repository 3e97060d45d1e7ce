#pragma once

// The system calls of a thread that runs in the cache. A signal can restart one from its instruction,
// so what is done before a call must bear repeating. The contract in dispatcher.hpp holds.

#include "tracer/context.hpp"

namespace memsample::agent {

/// The context's pc is at a `syscall` instruction.
[[noreturn]] void make_system_call(Context& context);
/// Leaves the registers and the pc as the instruction would have.
void complete_system_call(Context& context, long result);

} // namespace memsample::agent
