#pragma once

#include "analysis/reuse/curve.hpp"
#include "scan/scan.hpp"

namespace memsample {

/// From the distances that bursts saw, and what may be expected of those that they could not.
Planned<ReuseCurve> plan_curve_of_bursts(Scan& scan, const Selection& selection, const StreamChoice& streams,
                                         const Job& job);

} // namespace memsample
