#pragma once

// What the user should know first, as data. report/finding_words.hpp says it.

#include "advice/measured_share.hpp"
#include "analysis/ranks.hpp"
#include "analysis/summary.hpp"

#include <variant>

namespace memsample {

/// What an access costs.
struct AccessCost {
    MeasuredShare share;
    std::optional<double> mean_cycles; ///< where the share is of a wait
    std::optional<MeasuredShare> time; ///< of its line, where the timer ran beside the hardware
};

/// What shows that an access's data is, or is not, beyond L2.
struct CacheEvidence {
    enum class Basis : std::uint8_t { none, wait, samples, prediction };

    std::optional<std::uint64_t> footprint; ///< of the object
    Basis basis = Basis::none;
    double past_l2 = 0; ///< the share of that basis
};

/// Why accesses are slow.
namespace cause {

struct PageFaults {};

struct ColumnWalk {
    std::uint64_t stride = 0;
    bool crosses_rows = false; ///< It has no even stride then.
};

struct SparseUse {
    std::uint64_t stride = 0;
    std::uint64_t used_bytes = 0; ///< 0 if that is not known
    Id type = 0;                  ///< that it steps over, if it is known
    std::vector<std::string> members;
};

struct JustTooLarge {
    std::uint32_t cache_level = 0;
    bool follows_links = false;
};

struct Scattered {
    bool follows_links = false;
    std::optional<double> huge_page_share; ///< only where more huge pages may help
};

} // namespace cause

using Cause =
    std::variant<cause::PageFaults, cause::ColumnWalk, cause::SparseUse, cause::JustTooLarge, cause::Scattered>;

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

struct FarAccess {
    Id site = 0;
    Id object = 0;
    AccessCost cost;
    CacheEvidence evidence;
    Cause cause;
};

/// One line goes through many objects, which each fit in L2.
struct ManySmallObjects {
    Id site = 0;
    std::size_t objects = 0;
    std::uint64_t bytes = 0;
    AccessCost cost;
    bool crosses_rows = false; ///< Otherwise it follows links.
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
    CacheEvidence evidence;
    std::optional<cause::ColumnWalk> column;
    bool is_stream = false;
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

using Finding = std::variant<finding::Contention, finding::FarAccess, finding::ManySmallObjects, finding::LongestWait,
                             finding::SlowStores, finding::OutlierRanks, finding::LostRecords, finding::Throttled,
                             finding::LostHeapEvents, finding::NotTraced, finding::NoSamples, finding::UnsampledTime,
                             finding::KernelTime, finding::UnnamedCode>;

} // namespace memsample
