#pragma once

#include "analysis/reuse/curve_sizes.hpp"
#include "scan/stream_choice.hpp"
#include "stats/tally.hpp"

namespace memsample {

struct CurvePoint {
    std::uint64_t cache_bytes = 0;
    Share miss_ratio;
};

/// The share of accesses that would miss a fully associative LRU cache, by its size.
struct ReuseCurve {
    StreamChoice streams;
    std::vector<CurvePoint> points; ///< empty if there is too little to go by
    std::uint64_t samples = 0;      ///< with an address, and used
    std::uint64_t unplaced = 0;     ///< selected, but with no address
    std::uint64_t resolution =
        0; ///< estimated: the typical size of the groups of lines within which samples show no structure
    std::uint64_t bursts = 0;  ///< that had a selected access
    std::uint64_t reach = 0;   ///< of bursts: the largest cache that they saw past
    bool is_synthetic = false; ///< from the made-up addresses of an approximate trace

    bool is_measured() const { return streams.traits.has_distances && !is_synthetic; }
    bool is_exact() const { return streams.traits.is_complete && !is_synthetic; }
};

} // namespace memsample
