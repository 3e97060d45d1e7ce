#pragma once

// From miss rates to time. The measured time is the evidence: the model only says how it divides.

#include "advice/penalties.hpp"
#include "advice/studied_loop.hpp"

namespace memsample {

/// The nanoseconds that one access adds, by cause.
struct AccessTime {
    double near = 0; ///< for lines from L2
    double far = 0;
    double tlb = 0;
    double split = 0;

    double all() const { return near + far + tlb + split; }
};

AccessTime time_of_access(const Traffic& traffic, const StudiedLoop& loop, const Case& one);
/// How many of its misses are under way at once.
double overlap_of(const Traffic& traffic, const StudiedLoop& loop);
/// Of a plain loop's round, with all its data in L1.
double core_time(const StudiedLoop& loop, const Case& one, bool breaks_chain = false);
/// Of a plain loop, by the model alone.
double modelled_round_time(const StudiedLoop& loop, const Case& one);

/// A loop as it would be after some change.
struct ChangedLoop {
    std::vector<Traffic> traffic; ///< one for each of the loop's uses
    FactorRange changed_cost;     ///< on the new cost of the uses that differ
    FactorRange remaining{0, 0};  ///< the part of what the model saves that stays in practice
    FactorRange core;             ///< on the time of its instructions
    bool breaks_chain = false;    ///< Its rounds no longer wait for each other's results.
    double least_gain = 0.08;     ///< The part of the loop's time that it must save to be worth a finding.
    /// Padding alone would end its misses, so this is worth a finding only if that leaves much of the time.
    bool competes_with_padding = false;

    explicit ChangedLoop(const StudiedLoop& loop);
};

/// The part of the loop's measured time that the change would save. It is never below 0.
double time_saved(const StudiedLoop& loop, const ChangedLoop& changed, const Case& one);
/// What it would save if all its data were in L1, and aligned.
double time_waiting(const StudiedLoop& loop, const Case& one);

/// What it would save if its contended lines, whose samples have `weight`, stayed in their cores.
double time_contending(const StudiedLoop& loop, double weight, const Case& one);

/// A trace's times are the tracer's. This gives a loop and its uses the model's, in place of their counts.
void give_modelled_time(StudiedLoop& loop, const Case& usual);

} // namespace memsample
