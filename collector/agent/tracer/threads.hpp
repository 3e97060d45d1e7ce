#pragma once

// The recorder ticks a thread only once that has said that it has a stack for ticks. So a thread that starts where
// neither a hook nor the cache sees it gets none.

#include "tracer/context.hpp"

namespace memsample::agent {

/// For one of the C library's threads, which may be native or translated.
void ready_this_thread();
/// For the context's own thread. It needs no thread-local storage.
void offer_for_ticks(Context& context);
/// A thread that could install a filter by an inline call runs in the cache until the recorder watches it.
bool awaits_breakpoints(const Context& context);

} // namespace memsample::agent
