// What `record` and `top` sample, and how.
#pragma once

#include "cli/options.hpp"
#include "recorder/recorder.hpp"

#include <set>

namespace memsample {

/// Throws on 0.
std::uint64_t positive(std::uint64_t value);

/// `rates` gathers the options that set the rate.
void add_sampling_options(Options& options, SamplingOptions& sampling, std::set<std::string>& rates);
void add_target_options(Options& options, RecordOptions& request);

/// Throws UsageError for options that contradict each other. CPUs with no other target stand for the machine.
void settle_sampling(RecordOptions& request, const std::set<std::string>& rates);

} // namespace memsample
