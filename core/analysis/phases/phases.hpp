#pragma once

#include "scan/stream_choice.hpp"

namespace memsample {

/// A run's phases and iterations. Times are nanoseconds into the recording.
struct Phases {
    struct Stretch {
        Range time;
        std::uint32_t phase = 0;
    };

    std::vector<Stretch> stretches; ///< in order, covering the whole run; none if it has no samples
    std::vector<std::string> names; ///< phase n's top function, at index n - 1
    bool are_named = false;         ///< by the program, whose names those then are
    std::optional<double> period;
    std::vector<std::uint64_t> iteration_starts;

    /// The index of the stretch that holds this time. There must be one.
    std::size_t stretch_at(std::uint64_t elapsed) const;
    /// The parts of a phase's stretches that lie within a time, in order. Throws if there is no such phase.
    std::vector<Range> times_of(std::uint32_t phase, const Range& within = {}) const;
    /// Like `2 sum_columns`.
    std::string label(std::uint32_t phase) const { return fmt::format("{} {}", phase, names.at(phase - 1)); }
};

/// Of the whole run and its fittest streams, so that a phase's number never depends on a selection.
/// The first call finds them, and the profile keeps them.
const Phases& phases_of(const Profile& profile, const Job& job);

/// The selection with the times of its phase, if it has one. A scan needs those. Throws if there is no such phase.
Selection with_phase_times(Selection selection, const Profile& profile, const Job& job);

/// Settles all that a selection leaves to its session: a time of day, and the times of a phase. Finding the phases
/// takes a scan, so it returns what is left of the job.
Job resolve_selection(Selection& selection, const Profile& profile, const Job& job);

} // namespace memsample
