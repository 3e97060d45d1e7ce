#pragma once

#include "represent/probe_record.hpp"

namespace memsample {

/// A routine of one thread of one probe, with the native time that it stands for.
struct TimedRoutine {
    const ProbeRecord* record = nullptr;
    std::size_t thread = 0;
    std::size_t number = 0;
    std::uint32_t behaviour = 0; ///< from 1; routines with the same code and about the same curve share it
    SampledTime own;
    double unlike_time = 0; ///< of `own`: what may have been something else

    const Routine& routine() const { return record->threads[thread].plan.routines.all()[number]; }
};

/// Accesses in a nanosecond of native CPU time.
struct NativePace {
    double value = 0;
    double doubt = 0;     ///< the standard error of its logarithm
    double wall_pace = 0; ///< counted accesses in a nanosecond of wall time; 0 if none were counted
};

/// By behaviour, from 1. It comes from the counts of markers where there are any. Otherwise it comes from the mix of
/// routines in the probes, from other behaviours of the same code, and last from the pace under the tracer.
std::vector<NativePace> native_paces(const std::vector<TimedRoutine>& routines);

} // namespace memsample
