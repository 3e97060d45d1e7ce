#pragma once

// Functions by their callers or by their callees, from the call chains of samples or from a trace's calls.

#include "analysis/calls/path_totals.hpp"
#include "analysis/calls/stacks.hpp"
#include "stats/tally.hpp"

namespace memsample {

enum class TreeDirection : std::uint8_t {
    top_down,  ///< A node's children are its callees.
    bottom_up, ///< The roots are the functions that access, and a node's children are its callers.
};

struct FunctionNode {
    std::uint32_t parent = 0; ///< a lower index
    std::uint32_t depth = 0;
    std::string name;
    CodePlace place; ///< the line of the function that its heaviest stack passes through
    Id site = 0;     ///< likewise
    std::uint64_t samples = 0;
    WeightSum all;
    WeightSum own;                       ///< of the stacks that end here
    std::vector<std::uint32_t> children; ///< the heaviest first

    Tally tally() const { return {.samples = samples, .weight = all.sum, .squared_weight = all.squares}; }
};

/// The first node is the root, which has no function.
using FunctionTree = std::vector<FunctionNode>;

/// Whether samples of the session have callers. It reads only a few.
bool has_call_chains(const Profile& profile, const Job& job);

/// An inlined function has a node too, unless it is from a library's header.
FunctionTree tree_of_stacks(const Profile& profile, std::vector<StackTally> stacks, TreeDirection direction,
                            const Job& job);
/// Its weights are accesses.
FunctionTree tree_of_calls(const Profile& profile, const CallTree& calls, const Selection& selection,
                           TreeDirection direction, const Job& job);

} // namespace memsample
