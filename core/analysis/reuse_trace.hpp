#pragma once

#include "analysis/reuse_curve.hpp"

namespace memsample {

/// Adds the points of a trace's curve: exact, or with the error that its reduction brings.
void measure_trace(ReuseCurve& curve, const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
