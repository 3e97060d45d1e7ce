#pragma once

#include "sources/plan.hpp"

namespace memsample {

struct ProbeResult {
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
};

/// Samples the calling thread with the plan's events, for a few milliseconds of cache misses and page
/// faults. Throws Unavailable unless that gives samples, and from hardware also addresses: an
/// event can open and still do neither.
ProbeResult probe(const Host& host, SourcePlan plan);

/// Whether the kernel tells how to convert perf's own clock to the session's.
bool can_convert_perf_clock(const Host& host);

} // namespace memsample
