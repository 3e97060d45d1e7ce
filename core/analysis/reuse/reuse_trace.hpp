#pragma once

#include "analysis/reuse/curve.hpp"
#include "scan/scan.hpp"

namespace memsample {

/// A trace's curve is exact, or has the error that its reduction brings.
Planned<ReuseCurve> plan_curve_of_trace(Scan& scan, const Selection& selection, const StreamChoice& streams);

} // namespace memsample
