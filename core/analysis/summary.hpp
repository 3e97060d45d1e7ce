#pragma once

#include "scan/scan.hpp"

namespace memsample {

struct StreamTotals {
    Id stream = 0;
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
    std::uint64_t inferred = 0;  ///< of those with an address
    std::uint64_t anchored = 0;  ///< no address, but an object
    std::uint64_t in_tracer = 0; ///< taken in the tracer's copy of the code
    std::uint64_t weight = 0;
    std::uint64_t lost = 0; ///< in the whole recording, like throttled_time
    std::uint64_t throttled_time = 0;
    std::uint64_t accesses = 0; ///< of bursts or a trace: all that were seen
    std::uint64_t not_traced = 0;
};

/// How much of the program's CPU time the timer's samples stand for, in nanoseconds.
struct Coverage {
    std::uint64_t sampled = 0;
    std::uint64_t expected = 0; ///< user time; with pauses, all CPU time while sampling was on
    bool paused = false;

    std::uint64_t missed() const { return expected - std::min(expected, sampled); }
};

struct Summary {
    std::vector<StreamTotals> streams; ///< of the selection
    std::uint64_t all_samples = 0;     ///< whatever the selection
    std::optional<Coverage> coverage;
    std::optional<double> cost; ///< the estimated share of the program's CPU time that sampling took
};

/// A whole trace, or some of its threads, is counted from the chunks' summaries, with no row read.
Planned<Summary> plan_summary(Scan& scan, const Selection& selection, const Job& job);
/// The same, in a scan of its own.
Summary summarise(const Profile& profile, const Selection& selection, const Job& job);

/// How much sampling added to the program's CPU time, as a share of it.
std::optional<double> estimated_cost(const Ending& ending);

} // namespace memsample
