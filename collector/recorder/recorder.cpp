#include "recorder/recorder.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"
#include "recorder/recording.hpp"

namespace memsample {
namespace {

std::string fallback_text(const TracingOptions& tracing, const std::string& obstacle) {
    if (obstacle.empty()) {
        return "";
    }
    return fmt::format(
        "{}: {}",
        tracing.sees_accesses()
            ? "--reuse falls back to samples alone, so reuse is only estimated and heap blocks have no names"
        : tracing.follows_mpi ? "MPI calls and heap blocks are not tracked"
                              : "heap blocks are not tracked",
        obstacle);
}

std::string obstacle_for(const RecordOptions& options, const Host& host) {
    if (!options.tracing.needs_agent()) {
        return "";
    }
    return options.target.is_set() ? "the agent can only go into a program that memsample starts"
                                   : why_no_agent(host.root, options.command.front(), options.tracing.mode);
}

} // namespace

int record(const RecordOptions& options, const Host& host, RecordListener& listener) {
    const std::string obstacle = obstacle_for(options, host);
    if (!obstacle.empty() && agent::is_trace(options.tracing.mode)) {
        throw Error("cannot trace: {}; record without --trace for samples", obstacle);
    }
    std::optional<Attachment> attachment;
    if (options.target.is_set()) {
        attachment.emplace(host.root, options.target, options.sampling.cpus);
    }
    std::optional<AgentLaunch> agent;
    if (options.tracing.needs_agent() && obstacle.empty()) {
        agent.emplace(options.tracing, options.command.front(), options.search_paths);
    }
    std::optional<Child> child;
    if (!options.command.empty()) {
        child.emplace(options.command, [&] {
            if (agent) {
                agent->set_environment();
            }
        });
    }
    SignalRelay signals;
    raise_descriptor_limit();
    std::optional<ChildExit> exit =
        Recording(options, host,
                  {child ? &*child : nullptr, attachment ? &*attachment : nullptr, agent ? &*agent : nullptr}, signals,
                  listener)
            .run(fallback_text(options.tracing, obstacle));
    if (!child) {
        return 0;
    }
    for (std::vector<pollfd> descriptors{{signals.descriptor(), POLLIN, 0}}; !exit && !(exit = child->poll_exit());) {
        wait_for(descriptors, now() + second);
        signals.relay_to(child->pid());
    }
    return exit->status;
}

} // namespace memsample
