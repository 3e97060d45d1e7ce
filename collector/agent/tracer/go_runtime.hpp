#pragma once

// Go installs its handlers and clones its threads past every hook, and expects to find its own code in a signal's
// frame. But a Go library, however it is loaded, begins by calling sigaction and pthread_create in the C library.

#include <cstdint>

namespace memsample::agent {

/// Stops the tracer if the code at `address` is in a binary that holds a Go runtime.
void step_aside_if_go(std::uint64_t address);

} // namespace memsample::agent
