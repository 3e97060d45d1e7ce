#pragma once

#include "analysis/messages.hpp"
#include "models/workspace.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// The whole run: phases, sample density, iterations, detailed windows, losses and MPI calls.
/// A click selects a phase, and a drag a time.
class Timeline : public Plot {
public:
    explicit Timeline(Workspace& workspace);

private:
    void draw_run(const Canvas& surface) const;
    void draw_windows(const Canvas& surface) const;
    void draw_phases(const Canvas& surface, const Phases& phases) const;
    const Phases::Stretch* stretch_at(double seconds) const;

    Workspace& workspace_;
    double duration_;
    std::vector<double> density_;
    MessageLanes messages_;
    LatestJob job_;
};

/// Nanoseconds, from a place on a time axis.
inline std::uint64_t to_elapsed(double seconds) {
    return static_cast<std::uint64_t>(std::clamp(seconds, 0.0, 1e10) * 1e9);
}

} // namespace memsample
