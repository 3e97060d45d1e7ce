#pragma once

// A loop with its data, as a diagnosis sees it.

#include "advice/evidence.hpp"
#include "analysis/movement.hpp"

namespace memsample {

/// For each access, on average.
struct MissRates {
    double l1 = 0;
    double l2 = 0;
    double l1_conflicts = 0; ///< a part of `l1`, as the next is of `l2`
    double l2_conflicts = 0;
    double first_tlb = 0;
    double page_walks = 0;
    double splits = 0;
    double prefetched = 0; ///< the share of the misses
};

/// All that the time of some accesses depends on.
struct Traffic {
    MissRates rates;
    double per_round = 1;
    double footprint = 0; ///< the bytes that compete with them for the last cache
    bool is_chained = false;
    bool is_written = false;
    bool is_fetched_ahead = false; ///< by the program's own prefetches
};

/// The accesses of one loop that move alike through one object, or through the blocks of one allocation site.
struct DataUse {
    Id site = 0; ///< the heaviest, like the object
    Id object = 0;
    std::set<Id> sites;
    std::set<Id> objects;
    Tally tally;      ///< of the loop's measure
    MissTally misses; ///< from bursts or a trace
    Motion motion;

    Movement movement = Movement::scattered;
    bool crosses_rows = false;    ///< It is a column of rows that a table points to, and has no stride.
    std::uint64_t stride = 0;     ///< its length
    std::uint64_t used_bytes = 0; ///< of each stride
    bool runs_backwards = false;
    std::uint64_t rounds = 0;         ///< the elements in one run of the loop; 0 if unknown
    std::uint64_t footprint = 0;      ///< over which most of its samples are spread; 0 if unknown
    std::uint64_t line_footprint = 0; ///< the lines among those bytes that draw the samples; 0 if unknown
    bool has_huge_pages = false;

    Traffic traffic;
    bool is_modelled = false;    ///< Its rates are from bursts or a trace, and not from strides and sizes.
    bool is_unclear = false;     ///< Nothing tells whether its data stays in a cache.
    bool waits_for_sure = false; ///< The hardware saw its time go to lines from beyond L2.

    StridedAccesses accesses() const { return {stride, site, object, sites, objects}; }
};

struct StudiedLoop {
    Id number = 0; ///< in the LoopMap
    Id site = 0;   ///< the heaviest
    Tally tally;
    Tally row_tally;    ///< of all that has its number, which the loops view has in one row
    double time = 0;    ///< in nanoseconds; the wait, if there is no timer; as modelled, for a trace
    double threads = 1; ///< that run it at once
    const LoopShape* shape = nullptr;
    /// It has one way through and calls nothing, so its shape tells how fast it could run.
    bool is_plain = false;
    bool spins = false;
    bool prefetches = false;
    std::uint32_t lines_at_one_place = 0;
    std::optional<double> round_time; ///< measured, in nanoseconds
    double stream_rate = 0;           ///< the bytes a nanosecond that its streams were seen to move; 0 if unknown
    std::vector<DataUse> uses;        ///< the heaviest first
};

/// The heaviest first. Their uses have no miss rates yet.
std::vector<StudiedLoop> gather_loops(const Profile& profile, const CodeMeasure& measure);

} // namespace memsample
