#pragma once

#include "advice/measured_share.hpp"
#include "stats/estimate.hpp"

#include <string>

namespace memsample {

/// What shares are of, such as `the sampled time`.
std::string measure_text(const StreamChoice& streams);

/// Like `1.7x (1.4-1.8x)`.
std::string speedup_text(Estimate speedup);
/// Like `44% (40-47%)`.
std::string range_text(Share share);

/// Like `44% (40-47%) of the sampled time`.
std::string share_text(const MeasuredShare& measured);

} // namespace memsample
