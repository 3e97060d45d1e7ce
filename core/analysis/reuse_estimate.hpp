#pragma once

// A miss-ratio curve from samples alone. Samples are far too sparse to show reuse, but they do show
// how popular each part of memory is. This assumes that, within a phase, accesses pick their lines
// independently by that popularity, and applies Che's approximation of an LRU cache.

#include "analysis/selection.hpp"
#include "analysis/tally.hpp"

namespace memsample {

struct CurvePoint {
    std::uint64_t cache_bytes = 0;
    Share miss_ratio;
};

struct ReuseCurve {
    StreamChoice streams;
    std::vector<CurvePoint> points; ///< empty if there is nothing to estimate from
    std::uint64_t samples = 0;      ///< with an address, and used
    std::uint64_t unplaced = 0;     ///< selected, but with no address
    std::uint64_t resolution = 0;   ///< the typical size of the pieces within which samples show no structure
};

ReuseCurve estimate_reuse(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
