#pragma once

#include "analysis/phases/phases.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// What the selected samples say of one stretch, or of all the stretches of one phase.
struct PhaseMetrics {
    std::uint32_t phase = 0;
    Range time; ///< from its first start to its last end
    std::uint64_t duration = 0;
    std::uint64_t stretches = 0;
    Tally tally;
    WeightSum cpu_time; ///< of the timer's samples, where it ran beside the hardware that the tally is from
    std::array<double, tier_count> tier_cycles{}; ///< period times latency
    std::uint64_t threads = 0;
    std::optional<std::uint64_t> footprint;
    Id top_site = 0; ///< of the heaviest function
    Id top_object = 0;
    /// Of the whole program, whatever the selection; none where they were not counted.
    std::optional<double> faults;
    std::optional<double> instructions;
    std::optional<double> cycles;
};

struct PhaseBreakdown {
    StreamChoice streams;
    Tally total;
    std::vector<PhaseMetrics> stretches; ///< those that the selection's phase and time touch
    std::vector<PhaseMetrics> phases;
    WeightSum total_time;
};

PhaseBreakdown measure_phases(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
