#pragma once

// Whether a program is memory-bound. docs/findings.md gives the rules.

#include "advice/evidence.hpp"

#include <variant>

namespace memsample {

enum class Answer : std::uint8_t { unknown, no, yes };
template <> struct EnumNames<Answer> { static constexpr std::array names{"unknown", "no", "yes"}; };

/// Latencies are in cycles and times are not. Cores under load are within a factor of two of this.
inline constexpr double assumed_cycles_a_nanosecond = 3;
/// No sampling of loads hides a wait that matters behind so small a part of the time.
inline constexpr double negligible_wait = 0.001;

/// What a verdict rests on.
namespace ground {

/// At data beyond L2, or at contended lines.
struct FarTime {
    MeasuredShare share;
};

/// At streams, or at unknown data.
struct UnclearTime {
    double share = 0;
};

struct LoadsPastL2 {
    std::optional<MeasuredShare> share; ///< None means that no load had to wait.
};

/// The wait beyond L2, as a part of the running time.
struct WaitAgainstTime {
    double share = 0;
    bool may_include_sleep = false;
    bool times_every_miss = false;
};

struct StoresMissingL1 {
    Share share;
    double of_samples = 0;
};

struct Pace {
    double instructions_a_cycle = 0;
};

struct TooFewSamples {
    std::uint64_t samples = 0;
};

/// What keeps the samples from telling more.
enum class Limit : std::uint8_t { no_periods, only_loads, only_stores, only_accesses, no_sign_of_waiting };

} // namespace ground

using Ground = std::variant<ground::FarTime, ground::UnclearTime, ground::LoadsPastL2, ground::WaitAgainstTime,
                            ground::StoresMissingL1, ground::Pace, ground::TooFewSamples, ground::Limit>;

struct MemoryVerdict {
    Answer is_memory_bound = Answer::unknown;
    std::vector<Ground> grounds; ///< the weightiest first
};

MemoryVerdict judge_memory(const Evidence& evidence, const Job& job);

/// Whether the hardware saw enough of the loads at this site's line to tell that they stay within L2.
bool loads_stay_near(const Evidence& evidence, Id site);

} // namespace memsample
