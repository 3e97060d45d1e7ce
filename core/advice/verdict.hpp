#pragma once

// Whether a program is memory-bound. docs/findings.md gives the rules.

#include "advice/evidence.hpp"
#include "advice/hardware_levels.hpp"
#include "advice/loop_diagnosis.hpp"

#include <variant>

namespace memsample {

enum class Answer : std::uint8_t { unknown, no, yes };
template <> struct EnumNames<Answer> { static constexpr std::array names{"unknown", "no", "yes"}; };

/// No sampling of loads hides a wait that matters behind so small a part of the time.
inline constexpr double negligible_wait = 0.001;

/// What a verdict rests on.
namespace ground {

/// The estimated part of the time that the program would save if L1 had all its data.
struct WaitingTime {
    Share share;
    bool leaves_out_spinning = false;
};
/// At data that may or may not stay in the caches.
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

using Ground = std::variant<ground::WaitingTime, ground::UnclearTime, ground::LoadsPastL2, ground::WaitAgainstTime,
                            ground::StoresMissingL1, ground::Pace, ground::TooFewSamples, ground::Limit>;

struct MemoryVerdict {
    Answer is_memory_bound = Answer::unknown;
    std::vector<Ground> grounds; ///< the weightiest first
};

MemoryVerdict judge_memory(const Evidence& evidence, const LoopDiagnosis& loops, const std::vector<Finding>& findings,
                           const Job& job);

} // namespace memsample
