#pragma once

// What the user should know first, as data. report/finding_words.hpp says it.

#include "advice/causes.hpp"
#include "advice/measured_share.hpp"
#include "advice/penalties.hpp"
#include "analysis/ranks.hpp"
#include "analysis/summary.hpp"

#include <variant>

namespace memsample {

/// What an access costs.
struct AccessCost {
    MeasuredShare share;
    std::optional<double> mean_cycles; ///< where the share is of a wait
    std::optional<MeasuredShare>
        beside; ///< its line's, in the other measure, where both the timer and the hardware ran
};

namespace finding {

// These are about the program.

struct Contention {
    bool is_true = false; ///< The threads use the same bytes.
    std::size_t threads = 0;
    std::size_t lines = 0;
    Id site = 0;
    Id object = 0;
    /// Threads that only write have no wait to show for it, and get their share of the sampled stores.
    std::variant<MeasuredShare, Share> cost;
};

/// One cause, in the loops that have it with the same data.
struct SlowLoop {
    Id site = 0;
    Id object = 0;
    std::vector<Id> other_sites; ///< one in each further loop
    AccessCost cost;             ///< of all those loops
    Cause cause;
};

struct Spinning {
    Id site = 0;
    MeasuredShare share;
};

struct PageFaults {
    Id site = 0; ///< 0 if unknown, like the next two
    Id object = 0;
    Id chain = 0;                         ///< whose blocks are freed and faulted in again
    std::optional<MeasuredShare> sampled; ///< Where faults were sampled, only this is known.
    std::uint64_t faults = 0;
    double time_share = 0; ///< estimated
    std::uint64_t peak_bytes = 0;
    bool touches_again = false; ///< Most of the faults are for memory that the program had given back.
};

struct LongestWait {
    Id site = 0;
    Id object = 0;
    AccessCost cost;
    std::uint64_t loads = 0;
    bool is_from_other_cores = false;
    Tier tier = Tier::unknown; ///< that has most of the wait
    double tier_share = 0;
};

struct SlowStores {
    Id site = 0;
    Id object = 0;
    Share missing_l1;
    Share of_all_misses;
    std::optional<MeasuredShare> time;
    std::uint64_t stride = 0; ///< its length; 0 if none is known
};

struct OutlierRanks {
    std::vector<std::uint32_t> ranks;
    std::uint32_t farthest = 0;
    RankDifference difference; ///< of that one
    Unit unit = Unit::events;
};

// These are about what the recording missed.

struct LostRecords {
    std::uint64_t records = 0;
    bool is_minor = false; ///< They are too few to change the other findings.
};

struct Throttled {
    std::uint64_t time = 0;
};

struct LostHeapEvents {
    std::uint64_t events = 0;
};

struct NotTraced {
    Untraced untraced;
};

struct NoSamples {
    Ending ending;
    bool was_paused = false;
};

struct UnsampledTime {
    Coverage coverage;
    std::uint64_t short_threads = 0; ///< 0 unless their number is the likely cause
};

struct KernelTime {
    std::uint64_t user_time = 0;
    std::uint64_t system_time = 0;
};

struct UnnamedCode {
    std::string runtime; ///< as Module::runtime has it
    MeasuredShare share;
};

} // namespace finding

struct Finding {
    std::variant<finding::SlowLoop, finding::Contention, finding::Spinning, finding::PageFaults, finding::LongestWait,
                 finding::SlowStores, finding::OutlierRanks, finding::LostRecords, finding::Throttled,
                 finding::LostHeapEvents, finding::NotTraced, finding::NoSamples, finding::UnsampledTime,
                 finding::KernelTime, finding::UnnamedCode>
        what;
    std::optional<Estimate> speedup; ///< of the whole run, if its remedy is applied
};

} // namespace memsample
