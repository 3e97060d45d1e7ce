#pragma once

// A burst can't see how long ago a line was touched before it began. Such a first touch is given the
// distances that were seen, by the same instruction where possible, among those that are as long or
// longer (Kaplan and Meier's estimator).

#include "analysis/profile.hpp"
#include "model/distance.hpp"

#include <bit>
#include <unordered_map>

namespace memsample {

/// Sixteen bins to an octave, so that usual cache sizes fall on their edges.
constexpr std::size_t distance_bin(std::uint64_t lines) {
    const auto shift = static_cast<std::size_t>(std::bit_width(lines | 16)) - 5;
    return 16 * shift + (lines >> shift);
}
constexpr std::uint64_t first_distance_in(std::size_t bin) {
    return bin < 32 ? bin : (16 + bin % 16) << (bin / 16 - 1);
}
inline constexpr std::size_t distance_bins = distance_bin(Distance::infinite) + 1;

template <class T> using PerBin = std::array<T, distance_bins>;

/// Weights of accesses, by their distance or by what it is at least.
struct DistanceHistogram {
    PerBin<double> seen{};
    PerBin<double> censored{};

    void add(Distance distance, double weight) {
        (distance.is_censored ? censored : seen)[distance_bin(distance.lines)] += weight;
    }
};

/// Of the accesses that reach a bin, the share that ends in it.
using Hazards = PerBin<float>;

class Censoring {
public:
    Censoring(const Profile& profile, const Job& job);

    /// The chance that an access of this site goes on to bin `to`, given that it reaches bin `from`.
    double chance_of_reaching(Id site, std::size_t from, std::size_t to) const;
    /// Of all sites together.
    const Hazards& hazards() const { return hazards_; }
    /// From this bin on, no burst saw enough, and the hazards are extrapolated.
    std::size_t reach() const { return reach_; }

private:
    using LogSurvival = PerBin<float>;

    Hazards hazards_{};
    std::size_t reach_ = 0;
    LogSurvival pooled_{};
    std::unordered_map<Id, LogSurvival> by_site_;
};

/// Of all the session's bursts. The first call works it out, and the profile keeps it.
const Censoring& censoring_of(const Profile& profile, const Job& job);

} // namespace memsample
