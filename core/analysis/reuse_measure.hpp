#pragma once

#include "analysis/reuse_curve.hpp"

namespace memsample {

/// From exact distances: all of a trace's, or the sampled ones of bursts. `streams` must be one of those.
ReuseCurve measure_reuse(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                         const Job& job);

} // namespace memsample
