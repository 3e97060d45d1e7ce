#pragma once

#include "profile/code_map.hpp"
#include "scan/selection.hpp"

namespace memsample {

/// What a table's row is about, for whoever lets the user pick it. What doesn't apply is empty or 0.
struct RowSubject {
    Id object = 0;
    std::optional<std::uint32_t> phase;
    std::optional<std::size_t> level; ///< see level_code
    std::string function;             ///< as CodePlace::label gives it

    std::string file;
    std::uint32_t line = 0;
    Id site = 0; ///< its heaviest, which leads to its loop and its instructions

    /// The processes that it is of.
    struct Owner {
        std::optional<std::uint32_t> pid;
        std::optional<std::uint32_t> rank;
        std::string command;
        std::string user;
        std::string cgroup;
    } owner;

    /// Where a table lists a tree, depth first.
    struct InTree {
        std::size_t depth = 0;
        double share = 0; ///< of the root
    } in_tree;

    void set_code(const CodePlace& place);

    /// The selection, narrowed to the first that the row has of an object, a phase, a level and a function.
    Selection narrow(Selection selection) const;
    /// The selection, narrowed to the row's processes.
    Selection narrow_to_owner(Selection selection) const;
};

} // namespace memsample
