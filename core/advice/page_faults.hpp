#pragma once

// Page faults take their time in the kernel, where the timer doesn't sample.

#include "advice/loop_diagnosis.hpp"

namespace memsample {

/// The nanoseconds that the whole run spent on them; 0 for a selection, and where it is not known.
double time_in_faults(const Evidence& evidence);

/// None unless they take much of the time, or are what was sampled.
std::optional<Lead> find_page_faults(const Evidence& evidence, const LoopDiagnosis& loops, const Job& job);

} // namespace memsample
