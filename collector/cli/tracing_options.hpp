#pragma once

#include "cli/options.hpp"
#include "tracing/options.hpp"

namespace memsample {

/// --reuse, --trace, and the options that go with them.
void add_tracing_options(Options& options, TracingOptions& tracing);
/// Sets `is_asked_for` if the heap is not just left to the default.
void add_heap_options(Options& options, TracingOptions& tracing, bool& is_asked_for);
/// Throws UsageError for options that mean nothing together.
void check_tracing_options(const TracingOptions& tracing);

} // namespace memsample
