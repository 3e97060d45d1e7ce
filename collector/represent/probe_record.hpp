#pragma once

#include "represent/thread_probe.hpp"

#include <deque>

namespace memsample {

/// CPU time, and how many samples tell of it.
struct SampledTime {
    double time = 0;
    double samples = 0;

    void add(const NativeSample& sample) {
        time += static_cast<double>(sample.cpu_time);
        ++samples;
    }
};

/// How often a routine's marker was touched natively.
struct MarkerCount {
    std::uint64_t touches = 0;
    std::uint64_t wall_time = 0; ///< for which it was watched
    SampledTime counted;         ///< the routine's own time meanwhile
};

/// What is left of a probe once it is over.
struct ProbeRecord {
    struct ThreadPart {
        std::uint32_t tid = 0;
        ThreadPlan plan;
        std::vector<DetailWindow> windows; ///< one for each of the plan's, once they are written
    };
    /// What one of the lead's routines did natively after the probe.
    struct Sequel {
        SampledTime all; ///< up to the next probe
        MarkerCount count;
    };
    struct Match {
        Fit fit = Fit::none;
        std::size_t thread = 0;
        std::size_t routine = 0;
    };

    bool is_opening = false;
    std::uint64_t clock = 0;         ///< the native CPU time before it
    std::vector<ThreadPart> threads; ///< by falling rows, so the lead is the first
    std::vector<Sequel> sequels;     ///< by the lead's routines
    std::uint64_t last_repeat = 0;   ///< the clock of the last probe that found the very same iteration

    /// The native CPU time up to which it is known to hold.
    std::uint64_t last_clock() const { return std::max(clock, last_repeat); }
    const std::vector<Routine>& lead_routines() const { return threads.front().plan.routines.all(); }
    /// The sample's own thread is tried first.
    Match match(const NativeSample& sample) const;
    /// The windows stand for such a probe's rows too.
    void add_repeat(std::uint64_t repeat_clock, std::uint64_t rows);
    /// Fills in the times of the sequels, from all the samples since the probe.
    void time_sequels(const NativeSamples& samples);
};

using ProbeRecords = std::deque<ProbeRecord>;

} // namespace memsample
