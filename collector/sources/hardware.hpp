#pragma once

// Plans for the PMU's sources, from sysfs and the options alone. They throw Unavailable where the
// hardware is missing, and open nothing.

#include "os/pmu.hpp"
#include "sources/plan.hpp"

namespace memsample {

/// What only the running kernel can tell. Each is asked at most once, and only if it is needed.
struct KernelFacts {
    std::function<std::uint64_t()> interrupt_cost; ///< nanoseconds
    std::function<bool()> can_convert_clock;       ///< from perf's own clock to the session's
};

SourcePlan plan_pebs(const SystemRoot& root, const SamplingOptions& options, const KernelFacts& facts);
SourcePlan plan_ibs(const SystemRoot& root, const SamplingOptions& options, const KernelFacts& facts);

/// An event of `pmu` that asks for the address, the latency and the data source.
perf_event_attr memory_attr(const Pmu& pmu, const EventConfig& config, const SystemRoot& root,
                            const SamplingOptions& options);
/// Why a machine has no `feature`, where sysfs shows no sign of it.
std::string why_missing(std::string_view feature, const SystemRoot& root);

} // namespace memsample
