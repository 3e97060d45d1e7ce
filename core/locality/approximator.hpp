#pragma once

#include "codec/trace_rows.hpp"
#include "locality/synthesis.hpp"
#include "store/format.hpp"

#include <map>

namespace memsample {

/// Replaces the addresses of a trace's irregular sites by their locality, chunk by chunk. It tries each result as
/// a reader would, and keeps the chunk exact if a miss ratio would be too far off, or if little would be saved.
class Approximator {
public:
    /// Takes each thread's chunks in order.
    Chunk reduce(const Chunk& exact, const SiteAccesses& all_sites);
    void end_thread(Id thread) { threads_.erase(thread); }

private:
    struct Stacks {
        DistanceCounter exact;
        Synthesiser trial{default_seed, nullptr};
        DistanceHistogram true_distances; ///< of all chunks so far
        DistanceHistogram trial_distances;
    };

    std::map<Id, Stacks> threads_;
};

} // namespace memsample
