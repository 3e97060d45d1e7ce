#pragma once

#include "analysis/reuse/misses.hpp"
#include "scan/cell_map.hpp"
#include "scan/scan.hpp"

namespace memsample {

/// The samples that agree in every key.
struct Group {
    Tally tally;
    WeightSum time; ///< of the timer's samples, where it ran beside the hardware that the tally is from
    /// Its heaviest members. They stand for the group in the keys that it was formed by.
    Id site = 0;
    Id call = 0;
    Id thread = 0;
    Id object = 0; ///< its key, or else as ObjectVotes::top gives it
    MissTally misses;
    Id missing_site = 0; ///< the one with the most misses in the smallest cache, or else the most accesses
};

/// Adds up rows in the smallest groups: by site and object, and if it is asked to, by caller and thread.
class CellCounter {
public:
    /// What the rows go to. Several counters can fill different parts of the same groups.
    struct Parts {
        bool tally = false;
        bool measurements = false; ///< of the hardware, in the tally
        bool time = false;
        const MissModel* misses = nullptr;
    };
    struct Keys {
        bool caller = false;
        bool thread = false;
    };
    /// By site, call, thread and object.
    using Groups = CellMap<4, Group>;

    CellCounter(const Profile& profile, Keys keys, Parts parts);

    Needs needs() const;
    bool takes_folded(TimeSpan /*times*/) const { return !parts_.measurements; }
    void add(const Batch& batch);
    void merge(const CellCounter& other);

    void add_to(Groups& groups) const;

private:
    struct Sums {
        SiteSums rows;
        std::uint64_t in_neighbourhood = 0;
    };

    void find_cells(const Batch& batch);
    void add_misses(const Batch& batch);
    void make_room();

    const Profile& profile_;
    Keys keys_;
    Parts parts_;
    CellMap<4, Sums> cells_;
    // Few rows need these, so they lie apart. They go by the cells' places.
    std::vector<Tally> measurements_;
    std::vector<MissTally> misses_;
    std::vector<std::uint32_t> cell_of_row_;
};

} // namespace memsample
