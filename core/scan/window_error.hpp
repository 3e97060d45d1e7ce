#pragma once

#include "model/tables.hpp"
#include "stats/tally.hpp"

namespace memsample {

/// How far a share within a representative trace's windows may lie from that of the whole run.
class WindowError {
public:
    WindowError() = default;
    explicit WindowError(const Tables& tables);

    Share range_of(double share) const;

private:
    double draws_ = 0;       ///< independent ones that the windows are worth
    double odds_factor_ = 1; ///< by which the doubt in their weights can tilt a share
    double unlike_ = 0;      ///< the part of the run that no window is like
};

/// Those that belong to a trace.
std::vector<DetailWindow> trace_windows(const Tables& tables);

} // namespace memsample
