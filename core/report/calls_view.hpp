#pragma once

#include "analysis/calls/function_tree.hpp"
#include "report/views.hpp"

namespace memsample {

/// Depth first, with the heaviest callee first. With `top`, only so many of the heaviest paths.
Report calls_report(const Profile& profile, const CallTree& tree, const Query& query, const Job& job);

/// Likewise for a tree of functions, whose weights are those of `streams`.
Report function_tree_report(const Profile& profile, const FunctionTree& tree, const StreamChoice& streams,
                            std::size_t most_rows);

} // namespace memsample
