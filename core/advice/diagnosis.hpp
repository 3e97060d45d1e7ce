#pragma once

#include "advice/verdict.hpp"
#include "analysis/ranks.hpp"

namespace memsample {

struct Diagnosis {
    MemoryVerdict verdict;
    /// What to change in the program, the greatest gain first. There is nothing on too few samples.
    std::vector<Finding> findings;
    /// Much of the time is at accesses whose misses strides and sizes can't tell.
    bool wants_bursts = false;
};

Diagnosis diagnose(const Evidence& evidence, const Job& job);

/// None if the ranks are all alike.
std::optional<Finding> find_outlier_ranks(const Ranks& ranks);

} // namespace memsample
