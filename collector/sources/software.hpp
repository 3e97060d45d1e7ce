#pragma once

// The sources that need no PMU. Planning one calibrates it, and throws Unavailable if it can't be opened.

#include "sources/plan.hpp"

namespace memsample {

SourcePlan plan_timer(const Host& host, const SamplingOptions& options);
SourcePlan plan_faults(const Host& host, const SamplingOptions& options);

perf_event_attr timer_attr(const SamplingOptions& options);

/// The rate at which samples of this cost, in nanoseconds, take the budget.
double budgeted_frequency(std::uint64_t sample_cost, double budget, const SystemRoot& root);

} // namespace memsample
