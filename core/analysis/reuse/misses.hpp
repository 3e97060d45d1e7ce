#pragma once

// What the machine's caches, or a chosen one, would make of the accesses that bursts or a trace saw.

#include "analysis/reuse/censoring.hpp"
#include "locality/machine.hpp"
#include "model/fate.hpp"
#include "scan/batch.hpp"
#include "scan/stream_choice.hpp"

#include <memory>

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

    // These are parts of the misses.
    PerCache by_sweeps{}; ///< of the oldest accesses, which only the length of their sweep suggests
    PerCache conflicts{}; ///< that a fully associative cache would have hit
    PerCache unhidden{};  ///< that no prefetcher foresaw
    PerCache invalidated{};
    double first_touches = 0;

    double first_tlb_misses = 0;
    double page_walks = 0; ///< the misses of both TLBs
    double splits = 0;
    double used_bytes = 0; ///< of the lines that missed L1

    double misses(std::size_t cache) const { return certain.at(cache) + expected.at(cache); }
    MissTally& operator+=(const MissTally& other);
};

struct MissQuestion {
    ChosenCache cache;
    /// Whether a fair part of a long trace will do. A tally's ratios then hold, and its amounts don't.
    bool may_draw = false;
};

/// Turns each row's distance and fate into misses.
class MissModel {
public:
    MissModel(const Profile& profile, const StreamChoice& streams, const MissQuestion& question, const Job& job);

    /// Smallest first. One that the user chose has level 0, and has no ways if it is fully associative.
    const std::vector<Cache>& caches() const { return caches_; }
    const StreamChoice& streams() const { return streams_; }
    /// If not, the caches are fully associative.
    bool has_sets() const { return has_sets_; }
    /// Whether it also knows of TLBs, prefetchers, split accesses and the use of lines.
    bool is_of_whole_machine() const { return has_sets_ && chosen_.bytes == 0; }
    bool may_draw() const { return may_draw_; }

    void add_needs(Needs& needs) const;
    /// False for most rows, which add_misses need not be given.
    bool may_miss(const Batch& batch, std::size_t row) const {
        const Distance distance = Distance::unpack(batch[Field::distance][row]);
        return distance.is_censored || distance.lines >= lines_.front() || (has_sets_ && batch[Field::fate][row] != 0);
    }
    /// The caller counts all accesses itself.
    void add_misses(MissTally& tally, const Batch& batch, std::size_t row) const;
    /// The interval covers the sampling of accesses, and all that no burst saw.
    Share miss_ratio(const MissTally& tally, std::size_t cache) const;

private:
    struct Access {
        Distance distance;
        Fate fate;
        const Censoring::Chances* chances = nullptr; ///< for a first touch in a burst
        double company = 1;
    };
    /// Whether the model of the sets ran for this cache. For the others, the distance decides.
    bool is_simulated(std::size_t cache) const;
    /// In a fully associative cache of so many lines.
    double chance_of_miss(const Access& access, double lines) const;
    double chance_in_sets(const Access& access, std::size_t cache) const;

    const Tables& tables_;
    StreamChoice streams_;
    ChosenCache chosen_;
    bool may_draw_;
    bool has_sets_ = false;
    std::vector<Cache> caches_;
    std::array<std::uint64_t, max_modelled_caches> lines_{UINT64_MAX};
    std::unique_ptr<Censoring> own_censoring_; ///< for a size that the profile's lacks
    const Censoring* censoring_ = nullptr;
    std::array<std::size_t, max_modelled_caches> size_index_{}; ///< among its sizes
};

} // namespace memsample
