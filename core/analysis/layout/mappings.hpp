// Large stretches of memory that no allocation names, such as a database's buffer pool.
#pragma once

#include "analysis/layout/working_set.hpp"
#include "scan/stream_choice.hpp"
#include "stats/used_bytes.hpp"

namespace memsample {

inline constexpr std::uint64_t large_mapping_bytes = 2 * mib;

struct MappingSlice {
    Range offsets;
    Tally tally;
    std::vector<std::pair<std::string, double>> functions; ///< with their weights, heaviest first
};

struct MappingPeriod {
    Range time; ///< nanoseconds into the recording
    std::uint64_t samples = 0;
    UsedSize hot;
    std::optional<std::uint64_t> resident_bytes; ///< in the process that had the most, at the last look by then
    std::optional<TouchedInterval> touched;      ///< the last that ended in it, if the working set was measured
};

/// What one look at the page tables found, in the process that had the most.
struct ResidentLook {
    std::uint64_t elapsed = 0;
    std::uint64_t bytes = 0;
};

struct MappingUse {
    Id object = 0;
    std::uint64_t bytes = 0;
    std::size_t processes = 0; ///< whose samples touched it
    Tally tally;
    MappingPeriod whole;
    std::vector<MappingSlice> slices; ///< those with samples, by offset
    std::vector<MappingPeriod> periods;
    std::vector<ResidentLook> looks; ///< in time order
    Range sampled_time;              ///< from its first sample to its last
};

struct Mappings {
    StreamChoice streams;
    Tally placed;                 ///< all samples with an address or an object
    std::vector<MappingUse> uses; ///< the heaviest first, or the most resident if the working set was measured
    std::size_t left_out = 0;
    std::vector<WatchedObject> watched; ///< with those that are left out
};

Mappings survey_mappings(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
