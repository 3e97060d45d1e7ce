#pragma once

#include "analysis/findings.hpp"
#include "analysis/ranks.hpp"

namespace memsample {

/// Names the outliers, if there are any.
std::optional<Finding> outlier_finding(const Ranks& ranks);

} // namespace memsample
