#include "recorder/recorder.hpp"

#include "os/crash_guard.hpp"
#include "os/limits.hpp"
#include "recorder/recording.hpp"
#include "sources/calibration.hpp"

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

/// Returns the shortage that leaves no room for the agent; empty if it is ready. Samples can do without it.
std::string prepare_agent(const RecordOptions& options, const Host& host, std::optional<AgentLaunch>& agent) {
    // Each CPU takes two, and the rest is for the recorder's files and the program's first binaries.
    const std::uint64_t descriptors_for_samples = 2 * host.root.online_cpus().size() + 14;
    const bool is_essential = agent::is_trace(options.tracing.mode) || options.tracing.agrees;
    if (!is_essential && !has_free_descriptors(descriptors_for_samples)) {
        return descriptor_shortage_text();
    }
    try {
        agent.emplace(options.tracing, options.command.front(), options.search_paths);
        return "";
    } catch (const std::exception& error) {
        const std::optional<std::string> shortage = shortage_behind(error);
        if (!shortage || is_essential) {
            throw;
        }
        return *shortage;
    }
}

/// See StopMirror.
std::function<double()> trace_backlog_of(std::optional<AgentLaunch>& agent) {
    if (!agent || !agent::is_trace(agent->options().mode)) {
        return [] { return 0.0; };
    }
    return [&channel = *agent->channel()] {
        const bool is_listening = channel.listener[0] != 0;
        return is_listening ? ratio(channel.backlog.load(), channel.settings.backlog_limit) : 0.0;
    };
}

/// What to say if a failure to start is for lack of something that the program alone may not lack.
std::optional<std::string> unrecorded_text(const RecordOptions& options, const std::exception& error) {
    // Under --agree the other ranks would wait for one that has no agent.
    const std::optional<std::string> shortage =
        options.target.is_set() || options.tracing.agrees ? std::nullopt : shortage_behind(error);
    if (!shortage) {
        return std::nullopt;
    }
    return fmt::format("cannot record: {}; {} runs unrecorded", *shortage, options.command.front());
}

} // namespace

int record(const RecordOptions& options, const Host& host, RecordListener& listener) {
    // This goes by the limits that the program will have.
    std::string obstacle = obstacle_for(options, host);
    if (!obstacle.empty() && options.tracing.agrees) {
        throw Error("--agree needs the agent in every rank, but {}; record without --agree", obstacle);
    }
    if (!obstacle.empty() && agent::is_trace(options.tracing.mode)) {
        throw Error("cannot trace: {}; record without --trace for samples", obstacle);
    }
    const RaisedLimits limits;
    std::optional<Attachment> attachment;
    std::optional<AgentLaunch> agent;
    std::optional<Child> child;
    std::optional<CrashGuard> guard;
    std::optional<ProgramWatch> watch;
    try {
        if (options.target.is_set()) {
            attachment.emplace(host.root, options.target, options.sampling.cpus);
        }
        if (options.tracing.needs_agent() && obstacle.empty()) {
            obstacle = prepare_agent(options, host, agent);
        }
        // The child and the watch over it take these. Later it would be too late to become the command.
        if (!has_free_descriptors(4)) {
            throw Error("cannot record: {}", errno_text(EMFILE));
        }
        if (!options.command.empty()) {
            child.emplace(options.command, [&] {
                prepare_kernel_for_events();
                limits.restore();
                if (agent) {
                    agent->set_environment();
                }
            });
        }
        if (options.guards_against_crashes) {
            guard.emplace(child ? &*child : nullptr);
        }
        watch.emplace(child ? &*child : nullptr, child ? options.command.front() : "", listener,
                      trace_backlog_of(agent));
    } catch (const std::exception& error) {
        if (const std::optional<std::string> text = unrecorded_text(options, error)) {
            throw NoRoomToRecord("{}", *text);
        }
        throw;
    }
    if (child) {
        listener.forked();
    }
    ProgramWatch& program = *watch;
    try {
        const Subjects subjects{child ? &*child : nullptr, attachment ? &*attachment : nullptr,
                                agent ? &*agent : nullptr};
        RecordingParts parts(options, host, subjects, program, listener);
        run_recording(parts, fallback_text(options.tracing, obstacle));
    } catch (const std::exception& error) {
        const std::optional<std::string> text = unrecorded_text(options, error);
        if (!text) {
            throw;
        }
        listener.warned(*text);
        if (agent) {
            agent->channel().stop_listening();
        }
        program.release();
    }
    return program.wait();
}

} // namespace memsample
