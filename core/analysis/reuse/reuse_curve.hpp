#pragma once

#include "analysis/reuse/curve.hpp"

namespace memsample {

/// Measured if the session has bursts or a trace, and else estimated.
ReuseCurve reuse_curve(const Profile& profile, const Selection& selection, const Job& job);

/// One for each of the selections, from one scan.
std::vector<ReuseCurve> reuse_curves(const Profile& profile, const std::vector<Selection>& selections, const Job& job);

} // namespace memsample
