#pragma once

#include "advice/evidence.hpp"
#include "advice/finding.hpp"

namespace memsample {

/// What to change in the program, the weightiest first. There is nothing on too few samples.
std::vector<Finding> diagnose(const Evidence& evidence);

/// None if the ranks are all alike.
std::optional<Finding> find_outlier_ranks(const Ranks& ranks);

} // namespace memsample
