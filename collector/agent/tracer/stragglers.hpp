#pragma once

// A thread that has lost its CPU may still have a tick pending, or be on its way out of a handler or a gate. It will
// make system calls when it runs again, which a filter for all threads could forbid by then.

#include <cstdint>

namespace memsample::agent {

/// Once no more ticks can come: returns when the thread has run past all that, or sleeps. False if it does neither
/// soon.
bool wait_for_straggler(std::uint32_t tid);

} // namespace memsample::agent
