#pragma once

// What one run cost, under names that a rebuild and address randomisation leave alone.

#include "locality/machine.hpp"
#include "scan/stream_choice.hpp"

#include <limits>
#include <map>

namespace memsample {

enum class Metric : std::uint8_t { time, wait, misses, peak_heap };
template <> struct EnumNames<Metric> { static constexpr std::array names{"time", "wait", "misses", "peak-heap"}; };

enum class CostKind : std::uint8_t { object, function, field, cache };
template <> struct EnumNames<CostKind> { static constexpr std::array names{"object", "function", "field", "cache"}; };

enum class CostUnit : std::uint8_t { seconds, cycles, events, misses, bytes, ratio };
template <> struct EnumNames<CostUnit> {
    static constexpr std::array names{"seconds", "cycles", "events", "misses", "bytes", "ratio"};
};

struct CostQuestion {
    std::vector<CostKind> kinds{CostKind::object, CostKind::function};
    std::optional<Metric> metric; ///< by default misses for a trace, else the wait, and else time
    ChosenCache cache;            ///< for misses; by default the machine's largest cache
    Selection selection;
};

struct Cost {
    double amount = 0;
    double variance = 0;       ///< from sampling
    double slice_variance = 0; ///< from how the amount differs between neighbouring slices of time
    std::string label;         ///< as this run would name it

    void add(const Cost& other) {
        amount += other.amount;
        variance += other.variance;
        slice_variance += other.slice_variance;
        label = other.label.empty() ? label : other.label;
    }
};

struct CostKey {
    CostKind kind{};
    std::string name;
    std::uint64_t number = 0; ///< the line that allocates large blocks, or a cache's size

    bool operator<(const CostKey& other) const {
        return std::tie(kind, name, number) < std::tie(other.kind, other.name, other.number);
    }
};

inline constexpr double unknown_cost = std::numeric_limits<double>::infinity();

/// How much of its program's life a run covers.
struct RunExtent {
    std::optional<std::uint32_t> status;
    bool was_paused = false;
    std::uint64_t watched_time = 0; ///< where the clock ended it, and not a command; else 0
};

struct RunCosts {
    CostUnit unit = CostUnit::seconds;
    std::string method;   ///< runs can be compared only if this is equal
    double grain = 1;     ///< the least amount that it could have seen
    double run_noise = 0; ///< the relative deviation that is usual between runs, for this method
    Cost total;
    std::map<CostKey, Cost> costs;
    /// By function: its lines that allocate large blocks, in order, with a cost or not.
    std::map<std::string, std::vector<std::uint64_t>> allocating_lines;
    std::vector<std::string> notes;

    std::string name;              ///< of its file or folder
    double lost = 0;               ///< the most that it may lack, of the total or of any row; may be unknown_cost
    bool has_lost_objects = false; ///< samples may be charged to the wrong heap block
    RunExtent extent;
    std::vector<std::string> warnings; ///< why it is not a whole run
    std::vector<std::string> losses;   ///< what its recorder missed, whether this metric depends on that or not
};

} // namespace memsample
