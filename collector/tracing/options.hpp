#pragma once

#include "model/records.hpp"
#include "names/code_search.hpp"
#include "protocol/channel.hpp"

#include <optional>

namespace memsample {

/// `NAME` or `NAME[FROM:TO]`.
struct ObjectChoice {
    std::string name;
    std::optional<std::int64_t> from;
    std::optional<std::int64_t> to;
};

/// What to trace, by name. Each list is a union, and the lists intersect; an empty one allows all.
struct TraceChoice {
    std::vector<std::string> functions;
    std::vector<LineRange> lines;
    std::vector<ObjectChoice> objects;
    std::vector<std::filesystem::path> more_files; ///< to look for them in, beside the program
    std::string text;                              ///< as it was typed
};

struct TracingOptions {
    agent::Mode mode = agent::Mode::heap_only;
    agent::HeapSettings heap;
    bool names_python = true;          ///< in samples too, which need no agent
    std::vector<std::string> wrappers; ///< globs of functions that only pass allocations on
    double budget = 0;                 ///< for bursts
    std::uint64_t forced_period = 0;   ///< of bursts, whatever the budget
    TraceChoice choice;
    Reduction reduction = Reduction::none;
    bool follows_mpi = false;
    bool agrees = false; ///< with the other ranks, on which windows to keep and where

    bool sees_accesses() const { return mode != agent::Mode::heap_only; }
    bool needs_agent() const { return sees_accesses() || follows_mpi || heap.mode != agent::HeapMode::off; }
};

ObjectChoice parse_object_choice(std::string_view text);

} // namespace memsample
