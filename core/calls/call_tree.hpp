#pragma once

#include "analysis/profile.hpp"
#include "calls/call_graph.hpp"
#include "calls/call_unwinder.hpp"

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
    struct Stretch {
        Id thread = 0;
        double weight = 1; ///< how many like it the run had
        std::uint32_t root = 0;
        std::vector<Lap> laps;
    };

    /// With a `tolerance`, an unbroken run of a function's own accesses may be stored as one of another length that
    /// differs by no more than that share, so no sum of them is further off. Counts of calls stay exact.
    /// `wants_thread` may be empty, for all.
    CallTree(const Profile& profile, double tolerance, const std::function<bool(Id)>& wants_thread, const Job& job);

    const Functions& functions() const { return functions_; }
    const CallGraph& graph() const { return graph_; }
    const std::vector<Stretch>& stretches() const { return stretches_; }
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
    std::vector<Stretch> stretches_;
    std::uint64_t calls_ = 0;
};

/// Why the session has no call tree; empty if it has one.
std::string why_no_calls(const Profile& profile);

} // namespace memsample
