#pragma once

// What caches of given sizes would make of the accesses that bursts or a trace saw.

#include "analysis/reuse/censoring.hpp"
#include "scan/stream_choice.hpp"
#include "stats/tally.hpp"

namespace memsample {

/// Weighted sums, with an entry for each of a MissModel's caches.
struct MissTally {
    using PerCache = std::array<double, max_modelled_caches>;

    std::uint64_t samples = 0;
    double accesses = 0;
    double squared_weight = 0;
    PerCache certain{};
    PerCache expected{}; ///< of the accesses that were censored short of the cache's size
    double oldest = 0;   ///< older than any burst or probe could see

    double misses(std::size_t cache) const { return certain.at(cache) + expected.at(cache); }
    MissTally& operator+=(const MissTally& other);
};

/// Fully associative LRU caches, one set for each thread.
class MissModel {
public:
    /// The recorded machine's caches, or else one of `cache_bytes`, if that isn't 0.
    MissModel(const Profile& profile, const StreamChoice& streams, std::uint64_t cache_bytes, const Job& job);

    /// Smallest first. One that the user chose has level 0.
    const std::vector<Cache>& caches() const { return caches_; }
    const StreamChoice& streams() const { return streams_; }

    /// The least distance at which an access misses any of the caches.
    std::uint64_t nearest_miss() const { return lines_.front(); }
    bool may_miss(Distance distance) const { return distance.is_censored || distance.lines >= nearest_miss(); }

    /// For an access that may miss. The caller counts all accesses itself.
    void add_misses(MissTally& tally, Id site, Distance distance, std::uint64_t age, double weight) const;

    /// The interval covers the sampling of accesses, and all that no burst saw.
    Share miss_ratio(const MissTally& tally, std::size_t cache) const;

private:
    StreamChoice streams_;
    std::vector<Cache> caches_;
    std::array<std::uint64_t, max_modelled_caches> lines_{UINT64_MAX};
    std::unique_ptr<Censoring> own_censoring_; ///< for a size that the profile's lacks
    const Censoring* censoring_ = nullptr;
    std::array<std::size_t, max_modelled_caches> size_index_{}; ///< among its sizes
};

/// `constant`, `stride N` or `irregular`; empty if the site ran too seldom to tell.
std::string pattern_text(const Pattern& pattern);
/// In bytes; none unless most of the site's steps are alike.
std::optional<std::int64_t> stride_of(const Pattern& pattern);

/// Of a stride in either direction.
constexpr std::uint64_t length_of(std::int64_t stride) {
    return stride < 0 ? 0 - static_cast<std::uint64_t>(stride) : static_cast<std::uint64_t>(stride);
}

} // namespace memsample
