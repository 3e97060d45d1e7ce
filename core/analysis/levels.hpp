#pragma once

#include "scan/stream_choice.hpp"
#include "stats/tally.hpp"

namespace memsample {

struct LevelTally {
    std::size_t code = 0; ///< see level_code
    Tally tally;
};

/// The samples with a latency from `low` up to twice that.
struct LatencyBucket {
    std::uint64_t low = 0;
    Tally tally;
};

struct Levels {
    StreamChoice streams;
    Tally total;
    Tally timed;                    ///< the samples that are weighed, and have a latency
    std::vector<LevelTally> levels; ///< heaviest first
    std::vector<LatencyBucket> histogram;
};

Levels tally_levels(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
