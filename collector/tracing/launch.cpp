#include "tracing/launch.hpp"

#include "os/child.hpp"
#include "os/clock.hpp"
#include "protocol/admission.hpp"
#include "support/architecture.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "tracing/obstacles.hpp"

#include <sys/resource.h>
#include <unistd.h>

namespace memsample {
namespace {

/// Empty if the agent has code for this processor.
std::string_view why_no_code(agent::Mode mode) {
    if (mode == agent::Mode::heap_only) {
        return is_x86_64 || is_arm64 ? "" : "the agent exists only for x86-64 and Arm64";
    }
#ifdef __x86_64__
    // The tracer saves vector registers with xsave, which comes with AVX.
    return __builtin_cpu_supports("avx") ? "" : "the tracer needs a CPU with AVX";
#else
    return "the tracer reads only x86-64 code";
#endif
}

std::string_view agent_name(agent::Mode mode) {
    return mode == agent::Mode::heap_only ? agent::heap_file_name : agent::file_name;
}

std::filesystem::path companion_for(const TracingOptions& options) {
    if (!options.follows_mpi) {
        return {};
    }
    return agent_path(options.agrees ? agent::agree_file_name : agent::mpi_file_name);
}

agent::Admission judge_command(const std::string& command, agent::Mode mode) {
    const agent::Settings settings{.mode = mode, .loader = own_loader()};
    return agent::judge_program(settings, find_program(command).c_str()) += agent::judge_environment(environ);
}

} // namespace

std::string why_no_agent(const SystemRoot& root, agent::Mode mode) {
    if (const std::string_view reason = why_no_code(mode); !reason.empty()) {
        return std::string(reason);
    }
    if (!root.kernel_is_at_least(4, 14)) {
        return "the agent needs memory that a fork wipes, which Linux has since 4.14";
    }
    if (const std::filesystem::path path = agent_path(agent_name(mode)); ::access(path.c_str(), R_OK) != 0) {
        return fmt::format("the agent, {}, can't be read: {}", path.string(), errno_text());
    }
    if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < agent::Channel::mapped_bytes()) {
        return "the agent needs a file size limit (ulimit -f) above 1.2 GiB, for shared memory that is hardly used";
    }
    return std::string(obstacle_text(agent::obstacle_in_process(agent::own_pid_namespace())));
}

std::string why_no_agent(const SystemRoot& root, const std::string& command, agent::Mode mode) {
    if (std::string reason = why_no_agent(root, mode); !reason.empty()) {
        return reason;
    }
    std::string reason(obstacle_text(judge_command(command, mode).obstacle));
    constexpr std::string_view subject = "a program";
    return reason.starts_with(subject) ? reason.replace(0, subject.size(), command) : reason;
}

AgentLaunch::AgentLaunch(const TracingOptions& options, const std::string& command, const SearchPaths& paths)
    : options_(options), filter_(resolve_choice(options.choice, find_program(command), paths)),
      environment_(channel_, agent_name(options.mode), companion_for(options)) {
    constexpr std::uint64_t burst_backlog = 128 * mib;
    // What waits in the backlog when a probe of --representative ends is lost.
    const std::uint64_t trace_backlog = (options.reduction == Reduction::representative ? 8 : 32) * mib;
    agent::Settings& settings = channel_->settings;
    settings.mode = options.mode;
    settings.heap = options.heap;
    settings.names_python = options.names_python;
    settings.agrees = options.agrees;
    settings.forces_bursts = options.forced_period != 0;
    settings.budget_millionths = static_cast<std::uint32_t>(options.budget * 1e6);
    settings.backlog_limit = static_cast<std::uint32_t>(
        (settings.mode == agent::Mode::bursts ? burst_backlog : trace_backlog) / agent::segment_bytes);
    settings.tick_period = tick_period();
    channel_->longest_burst = burst_backlog / 8 * 7;
    choose_code();
    // Nothing is traced until the ranks have agreed.
    set_paused(options.agrees && agent::is_trace(options.mode), agent::paused_between_probes);
}

void AgentLaunch::choose_code() {
    agent::Settings& settings = channel_->settings;
    settings.is_selective = filter_.code.has_value();
    for (const auto& [path, ranges] : filter_.code.value_or(RangesByFile())) {
        if (settings.chosen_file_count == channel_->chosen_files.size() ||
            settings.chosen_code_count + ranges.size() > agent::Channel::most_chosen_code) {
            throw Error("the chosen code is in more than {} files or {} pieces; choose less, or trace all",
                        channel_->chosen_files.size(), format_count(agent::Channel::most_chosen_code));
        }
        for (const Extent& range : ranges) {
            channel_->chosen_code()[settings.chosen_code_count++] = {settings.chosen_file_count, range.begin,
                                                                     range.end};
        }
        channel_->chosen_files[settings.chosen_file_count++] = agent::hash_path(path);
    }
}

void AgentLaunch::set_paused(bool paused, std::uint32_t reason) {
    if (paused) {
        channel_->paused |= reason;
    } else if ((channel_->paused & reason) != 0) {
        channel_->resumed_at = now();
        channel_->paused &= ~reason;
    }
}

HeapSetup AgentLaunch::heap_setup() const {
    using agent::Obstacle;
    // Any other obstacle leaves a process's heap whole, or leaves all of it out.
    constexpr std::array hide_calls{Obstacle::own_allocator, Obstacle::unwatched_allocator, Obstacle::seccomp,
                                    Obstacle::unwatched_seccomp};
    const bool has_unseen_calls = std::ranges::any_of(hide_calls, [this](Obstacle obstacle) {
        return channel_->obstacles.at(static_cast<std::size_t>(obstacle)).count > 0;
    });
    return {static_cast<HeapMode>(options_.heap.mode), channel_->lost_notes, join(options_.wrappers, "\n"),
            has_unseen_calls};
}

std::string AgentLaunch::explanation() const {
    if (!options_.sees_accesses()) {
        return "";
    }
    if (options_.mode != agent::Mode::bursts) {
        return "; tracing " + (filter_.matches.empty() ? "every access" : join(filter_.matches, ", ")) +
               (options_.reduction == Reduction::representative ? " in a few windows" : "");
    }
    return options_.forced_period != 0 ? "; a burst every " + format_seconds(to_seconds(options_.forced_period))
                                       : "; bursts for up to " + format_percent(options_.budget);
}

std::uint64_t AgentLaunch::tick_period() const {
    // A round period could keep step with the program's own timers. Every tick might then come while the kernel
    // delivers their signals, and be dropped.
    constexpr auto out_of_step = [](std::uint64_t period) { return period + period / 61; };
    constexpr std::uint64_t usual_period = out_of_step(8 * millisecond);
    constexpr double usual_budget = 0.03;
    if (options_.forced_period != 0) {
        return out_of_step(options_.forced_period);
    }
    if (options_.mode != agent::Mode::bursts) {
        // Ticks only bring back a thread that had to run natively.
        return usual_period / 4;
    }
    // A tick costs even when it starts nothing.
    return static_cast<std::uint64_t>(usual_period * std::max(usual_budget / options_.budget, 1.0));
}

Stream AgentLaunch::stream(Id id) const {
    const bool is_trace = agent::is_trace(options_.mode);
    return {.id = id,
            .source = is_trace ? Source::trace : Source::bursts,
            .unit = Unit::accesses,
            .event = "accesses",
            .period = is_trace ? 1U : 0U,
            .filter = options_.choice.text,
            .reduction = is_trace ? options_.reduction : Reduction::none};
}

} // namespace memsample
