#pragma once

#include "os/perf_kernel.hpp"

namespace memsample {

/// Why perf_event_open failed with `error` for this event, and the least that would let it succeed.
std::string explain_refusal(int error, const perf_event_attr& attr, bool whole_cpu, const SystemRoot& root);

/// Why not even the smallest ring could be mapped.
std::string explain_ring_refusal(int error, const SystemRoot& root);

} // namespace memsample
