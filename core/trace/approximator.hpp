#pragma once

#include "store/format.hpp"
#include "trace/distance_counter.hpp"
#include "trace/trace_rows.hpp"

#include <map>

namespace memsample {

/// Replaces the addresses of a trace's irregular sites by their locality, chunk by chunk.
class Approximator {
public:
    /// Takes each thread's chunks in order.
    Chunk reduce(const Chunk& exact, const SiteAccesses& all_sites);
    void end_thread(Id thread) { counters_.erase(thread); }

private:
    std::map<Id, DistanceCounter> counters_;
};

} // namespace memsample
