#pragma once

// A miss-ratio curve from samples alone. Samples are far too sparse to show reuse, but they do show
// how popular each part of memory is. This assumes that, within a phase, accesses pick their lines
// independently by that popularity, and applies Che's approximation of an LRU cache.

#include "analysis/reuse_curve.hpp"

namespace memsample {

ReuseCurve estimate_reuse(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
