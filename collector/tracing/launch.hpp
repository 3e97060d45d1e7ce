#pragma once

#include "model/heap_records.hpp"
#include "os/system_root.hpp"
#include "tracing/agent_environment.hpp"
#include "tracing/trace_filter.hpp"

namespace memsample {

/// Why the agent can't run on this machine; empty if it can.
std::string why_no_agent(const SystemRoot& root, agent::Mode mode);
/// Why it can't go into this command; empty if it can, or if there is no such command.
std::string why_no_agent(const SystemRoot& root, const std::string& command, agent::Mode mode);

/// All that must be in place before a program starts with the agent in it.
class AgentLaunch {
public:
    /// Throws if a chosen name matches nothing.
    AgentLaunch(const TracingOptions& options, const std::string& command, const SearchPaths& paths);

    /// For the forked child, before its exec.
    void set_environment() { environment_.apply(); }
    /// Threads run natively while it is paused, and come back at their next tick.
    void set_paused(bool paused, std::uint32_t reason = agent::paused_for_now);

    const TracingOptions& options() const { return options_; }
    const TraceFilter& filter() const { return filter_; }
    SharedChannel& channel() { return channel_; }
    /// The session's stream for what the agent records.
    Stream stream(Id id) const;
    /// With what has been lost so far.
    HeapSetup heap_setup() const;
    /// What it adds to the sampling, as the end of a sentence.
    std::string explanation() const;

private:
    void choose_code();
    /// Between two ticks, in a thread's CPU time.
    std::uint64_t tick_period() const;

    const TracingOptions& options_;
    TraceFilter filter_;
    SharedChannel channel_;
    AgentEnvironment environment_;
};

} // namespace memsample
