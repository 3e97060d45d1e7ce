#include "analysis/reuse_curve.hpp"

#include "analysis/reuse_estimate.hpp"
#include "analysis/reuse_measure.hpp"

namespace memsample {

ReuseCurve reuse_curve(const Profile& profile, const Selection& selection, const Job& job) {
    const StreamChoice streams = fittest_streams(profile, selection, Purpose::addresses);
    return is_exact(streams.source) ? measure_reuse(profile, selection, streams, job)
                                    : estimate_reuse(profile, selection, job);
}

std::vector<std::uint64_t> curve_sizes(const Tables& tables, std::uint64_t bytes) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 40;
    const std::uint64_t last =
        std::min(std::max({256 * mib - 1, bytes, tables.caches.empty() ? 0 : tables.caches.back().size}), largest - 1);
    std::vector<std::uint64_t> sizes{4 * kib};
    while (sizes.back() <= last) {
        sizes.insert(sizes.end(), {sizes.back() / 2 * 3, sizes.back() * 2});
    }
    return sizes;
}

} // namespace memsample
