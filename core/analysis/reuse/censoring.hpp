#pragma once

// A burst can't see how long ago a line was touched before it began. Such a first touch is given the
// distances of the reuses that were seen at a greater age, by the same instruction where possible
// (Kaplan and Meier's estimator). It goes by age, the number of accesses since the last touch, since
// where a burst begins is independent of that. The footprint so far is not: it grows fastest in code
// whose distances are longest.

#include "model/distance.hpp"
#include "profile/profile.hpp"

#include <span>
#include <unordered_map>

namespace memsample {

inline constexpr std::size_t max_modelled_caches = 4;

/// Accesses of one age bin, by how many of some cache sizes their distance is known to reach.
struct AgeCell {
    std::uint16_t age = 0;
    std::uint16_t sizes_reached = 0;
    bool is_censored = false;
    double weight = 0;
    double samples = 0;
};

/// Gathers AgeCells in groups.
class AgeCells {
public:
    /// `sizes` are in lines, in order, and must outlive it.
    explicit AgeCells(std::span<const std::uint64_t> sizes) : sizes_(sizes) {}

    void add(std::uint64_t group, std::uint64_t age, Distance distance, double weight);
    /// Each group's are in the order of their ages.
    std::map<std::uint64_t, std::vector<AgeCell>> by_group() const;

private:
    std::span<const std::uint64_t> sizes_;
    std::unordered_map<std::uint64_t, AgeCell> cells_;
};

/// What may be expected of the first touches of bursts, for some cache sizes.
class Censoring {
public:
    /// For each size, the chance of a miss; and last, the chance that it is older than any burst could see.
    using Chances = std::vector<float>;

    /// `sizes` are in lines.
    Censoring(const Profile& profile, std::vector<std::uint64_t> sizes, const Job& job);

    /// In order, and each once.
    const std::vector<std::uint64_t>& sizes() const { return sizes_; }
    /// For a first touch of this site and age, at the sizes beyond its footprint so far.
    const Chances& chances(Id site, std::size_t age_bin) const;
    /// The miss ratio of these accesses at each size, by their own reuses where they have any.
    std::vector<double> miss_ratios(std::span<const AgeCell> cells) const;

    /// For what is older than any burst could see: the chance of a miss, if all that is known is the process's memory.
    double usual_oldest(std::size_t size) const { return oldest_[size]; }
    /// The same for one site, with regard to the length of its sweeps. It is never less.
    const Chances& oldest_of(Id site) const;

    /// Shares of some accesses, at one size.
    struct Unseen {
        double oldest = 0;    ///< that are older than any burst could see
        double by_sweeps = 0; ///< the misses among those that only the lengths of sweeps suggest
        double expected = 0;  ///< all the misses that no burst proved
    };
    struct Room {
        double below = 0;
        double above = 0;
    };
    /// By how much the miss ratio of so many accesses may be lower, or higher, for all that no burst saw.
    Room room_around(const Unseen& unseen, double accesses, std::size_t size) const;

    /// The lines that such accesses had typically come past.
    std::uint64_t reach() const { return reach_; }

private:
    /// Weights, by the bins of age and of footprint.
    using FirstTouches = std::map<std::pair<std::size_t, std::size_t>, double>;
    /// The weights of a site's first touches, by the bin of their sweep's length.
    using SweepLengths = std::map<std::size_t, double>;
    struct Step {
        double hazard = 0;
        double samples_at_risk = 0;
        std::vector<double> missing; ///< by size: the part of `hazard` that ends in a miss
    };

    std::vector<Step> steps_of(std::span<const AgeCell> cells) const;
    /// Calls `visit(age, chances)` from the oldest age down, and last with log_bin_count for an access of any age.
    /// `chances` are those of the oldest accesses. The steps of all sites together count as `pooled_samples` beside
    /// its own, for the part of its accesses that `may_borrow` from them.
    template <class Visit>
    void walk_back(const std::vector<Step>& own, double may_borrow, double pooled_samples, Chances chances,
                   Visit visit) const;
    void extrapolate(const FirstTouches& first_touches);
    /// Returns the part of the site's first touches whose sweeps are longer than any burst.
    double add_sweeps(Id site, const SweepLengths& lengths);
    void add_site(Id site, const std::vector<AgeCell>& cells, double in_far_sweeps);
    /// Of a session with so many accesses.
    void add_cold_misses(const std::map<std::uint64_t, std::vector<AgeCell>>& sites, double accesses);

    std::vector<std::uint64_t> sizes_;
    std::uint64_t resident_lines_ = 0;
    /// The lines that the processes had in memory. Each may have had a cold miss, which no cache would have spared.
    double cold_lines_ = 0;
    std::uint64_t reach_ = 0;
    std::size_t oldest_age_ = 0; ///< from this bin on, too little was seen
    std::vector<Step> pooled_;
    Chances oldest_;
    Chances oldest_at_least_;
    std::unordered_map<Id, Chances> oldest_by_site_;
    std::unordered_map<std::uint64_t, Chances> chances_; ///< by site and age
};

/// Of all the session's bursts, for the sizes of its curves and its caches. The profile keeps it.
const Censoring& censoring_of(const Profile& profile, const Job& job);

} // namespace memsample
