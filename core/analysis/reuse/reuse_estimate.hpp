#pragma once

// A miss-ratio curve from samples alone. Samples are far too sparse to show reuse, but they do show
// how popular each part of memory is. This assumes that, within a phase, accesses pick their lines
// independently by that popularity, and applies Che's approximation of an LRU cache.

#include "analysis/phases/phases.hpp"
#include "analysis/reuse/curve.hpp"
#include "scan/scan.hpp"

namespace memsample {

Planned<ReuseCurve> plan_estimated_curve(Scan& scan, const Selection& selection, const Phases& phases, const Job& job);

} // namespace memsample
