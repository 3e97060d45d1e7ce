#pragma once

#include "analysis/calls/call_graph.hpp"
#include "analysis/calls/call_unwinder.hpp"
#include "scan/selection.hpp"

#include <functional>

namespace memsample {

/// Every call of a trace, with equal subtrees shared. A call's time follows from the place of its accesses.
class CallTree {
public:
    /// A thread's accesses up to `end`, from the previous lap's on, are evenly spread over its time.
    struct Lap {
        std::uint64_t end = 0;
        std::uint64_t start_time = 0;
        std::uint64_t duration = 0;
    };
    /// What one thread did while it was traced without a break.
    struct Strand {
        Id thread = 0;
        double weight = 1; ///< how many like it the run had
        std::uint32_t root = 0;
        std::vector<Lap> laps;
        Id window = 0;
    };

    /// With a `tolerance`, an unbroken run of a function's own accesses may be stored as one of another length that
    /// differs by no more than that share, so no sum of them is further off. Counts of calls stay exact.
    /// Of the selection, only its threads count.
    CallTree(const Profile& profile, double tolerance, const Selection& selection, const Job& job);

    const Functions& functions() const { return functions_; }
    const CallGraph& graph() const { return graph_; }
    const std::vector<Strand>& strands() const { return strands_; }
    double tolerance() const { return tolerance_; }
    /// That were traced.
    std::uint64_t calls() const { return calls_; }
    std::uint64_t bytes() const;

private:
    class Builder;

    double tolerance_;
    Functions functions_;
    std::unique_ptr<MemoryBudget> budget_;
    CallGraph graph_;
    std::vector<Strand> strands_;
    std::uint64_t calls_ = 0;
};

/// A call tree needs a trace with every call and return.
bool has_call_tree(const Tables& tables);

} // namespace memsample
