#pragma once

#include "analysis/reuse/reuse_curve.hpp"
#include "report/table.hpp"

namespace memsample {

/// The share of accesses whose reuse distance is from `low` bytes up to `high`.
struct DistanceBin {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    double share = 0;
};

/// An access misses a cache exactly when its distance is at least the cache's size, so these are the curve's steps.
std::vector<DistanceBin> distance_histogram(const ReuseCurve& curve);

Report reuse_report(const Profile& profile, const Selection& selection, const ReuseCurve& curve);

} // namespace memsample
