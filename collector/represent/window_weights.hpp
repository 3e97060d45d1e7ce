#pragma once

#include "represent/probe_record.hpp"

namespace memsample {

/// The windows of all the probes that have theirs, with what each stands for. Each native sample goes to the routine
/// that ran its instruction on its data, in the nearest probe that has one. A routine's time, at its native pace,
/// gives its accesses. If the program `is_drifting`, the time after the last probe is in doubt.
std::vector<DetailWindow> weigh_windows(const ProbeRecords& records, const NativeSamples& samples, bool is_drifting);

} // namespace memsample
