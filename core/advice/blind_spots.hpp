#pragma once

// What the samples missed, and why.

#include "advice/evidence.hpp"
#include "advice/finding.hpp"

namespace memsample {

/// CPU time is accounted by scheduler ticks, so shorter times are noise.
inline constexpr std::uint64_t noticeable_time = 20 * millisecond;

/// Whether bursts or a trace were recorded.
bool has_distances(const Tables& tables);

std::vector<Finding> blind_spots(const Profile& profile, const Summary& summary);

/// A finding for each runtime whose generated code has much of the measure, and no names.
std::vector<Finding> unnamed_code_findings(const Tables& tables, const CodeMeasure& measure);

} // namespace memsample
