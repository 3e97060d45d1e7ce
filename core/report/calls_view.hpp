#pragma once

#include "analysis/calls/path_totals.hpp"
#include "report/views.hpp"

namespace memsample {

/// Depth first, with the heaviest callee first. With `top`, only so many of the heaviest paths.
Report calls_report(const Profile& profile, const CallTree& tree, const Query& query, const Job& job);

} // namespace memsample
