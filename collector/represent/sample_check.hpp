#pragma once

// The probes are checked against the samples of the time that was not traced.

#include "represent/probe_record.hpp"

#include <functional>

namespace memsample {

/// The samples that tell what the program is doing these days: an even share of the later half of the run.
std::vector<NativeSample> recent_samples(const NativeSamples& samples);

/// The share of the samples that are `is_missing`, and of code that can be expected to run again. Code that has been
/// away for much longer than ever before is taken to be over.
double missing_share(std::span<const NativeSample> samples, const std::function<bool(const NativeSample&)>& is_missing);

/// The share of the time that has moved to other code or data, beyond what chance explains.
double shift_between(std::span<const NativeSample> before, std::span<const NativeSample> after);

/// An estimate of how many lines the thread works on that its probe has not touched.
std::uint64_t lines_beyond(const ProbeRecord::ThreadPart& thread, std::span<const NativeSample> samples);

} // namespace memsample
