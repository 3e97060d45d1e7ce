#include "analysis/reuse_curve.hpp"

#include "analysis/reuse_estimate.hpp"
#include "analysis/reuse_measure.hpp"

namespace memsample {

ReuseCurve reuse_curve(const Profile& profile, const Selection& selection, const Job& job) {
    const StreamChoice streams = fittest_streams(profile, selection, Purpose::addresses);
    return is_exact(streams.source) ? measure_reuse(profile, selection, streams, job)
                                    : estimate_reuse(profile, selection, job);
}

std::uint64_t least_last_curve_size(const Tables& tables) {
    return std::max(256 * mib, tables.caches.empty() ? 0 : 2 * tables.caches.back().size);
}

} // namespace memsample
