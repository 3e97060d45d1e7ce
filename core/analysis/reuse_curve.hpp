#pragma once

#include "analysis/selection.hpp"
#include "analysis/tally.hpp"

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
    std::uint64_t resolution = 0; ///< estimated: the typical size of the pieces within which samples show no structure
    std::uint64_t bursts = 0;     ///< that had a selected access
    std::uint64_t reach = 0;      ///< of bursts: the largest cache that they saw past

    bool is_measured() const { return is_exact(streams.source); }
};

/// Measured if the session has bursts or a trace, and else estimated.
ReuseCurve reuse_curve(const Profile& profile, const Selection& selection, const Job& job);

/// The sizes of a curve's points: 4 KiB, 6 KiB, 8 KiB, 12 KiB, ...
constexpr std::uint64_t first_curve_size = 4 * kib;
constexpr std::uint64_t next_curve_size(std::uint64_t size) {
    return std::has_single_bit(size) ? size / 2 * 3 : size / 3 * 4;
}
/// A curve goes on at least to this size.
std::uint64_t least_last_curve_size(const Tables& tables);

} // namespace memsample
