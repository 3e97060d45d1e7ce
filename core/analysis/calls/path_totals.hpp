#pragma once

#include "analysis/calls/call_tree.hpp"
#include "scan/selection.hpp"

namespace memsample {

/// All the calls that one chain of functions led to. Sums are whole numbers unless windows have weights.
struct CallPath {
    std::uint32_t parent = 0; ///< a lower index
    std::uint32_t function = 0;
    std::uint32_t depth = 0;
    double calls = 0; ///< that began within the selection
    double own_accesses = 0;
    double accesses = 0; ///< with those of its callees
    double own_time = 0; ///< in nanoseconds
    double time = 0;
};

/// By path, over the selected threads, time and phase; the first is the root, which has no function. The work grows
/// with the different pairs of a node and a path, and not with the calls.
std::vector<CallPath> total_paths(const CallTree& tree, const Profile& profile, const Selection& selection,
                                  const Job& job);

/// The paths that have selected accesses, the heaviest first; with a glob, those that lead to such a function or from
/// it.
std::vector<std::uint32_t> wanted_paths(const std::vector<CallPath>& paths, const Functions& functions,
                                        const std::string& glob);

} // namespace memsample
