#pragma once

#include "advice/finding.hpp"
#include "report/worded_finding.hpp"

namespace memsample {

WordedFinding put_in_words(const Profile& profile, const Finding& finding);

/// Like `1.2 s in solve, against 300 ms in a typical rank`.
std::string difference_text(const RankDifference& difference, Unit unit);

} // namespace memsample
