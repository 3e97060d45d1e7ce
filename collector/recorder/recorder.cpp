#include "recorder/recorder.hpp"

#include "os/child.hpp"
#include "os/clock.hpp"
#include "os/control_channel.hpp"
#include "os/limits.hpp"
#include "os/machine.hpp"
#include "os/signal_relay.hpp"
#include "recorder/counter_log.hpp"
#include "recorder/output_name.hpp"
#include "recorder/pipeline.hpp"
#include "sources/choice.hpp"
#include "sources/event_set.hpp"
#include "tracing/ticker.hpp"

#include <poll.h>

namespace memsample {
namespace {

/// Rings are drained this often even when they are not filling, to open binaries while their processes live.
constexpr std::uint64_t drain_interval = 20 * millisecond;
/// With bursts or a trace, also so that a new thread soon gets its ticks.
constexpr std::uint64_t agent_drain_interval = 5 * millisecond;

/// Waits until one of the descriptors is readable, or until `deadline`.
void wait_for(std::vector<pollfd>& descriptors, std::uint64_t deadline) {
    const std::uint64_t wait = deadline - std::min(deadline, now());
    const timespec timeout{static_cast<std::time_t>(wait / second), static_cast<long>(wait % second)};
    ::ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
    for (pollfd& descriptor : descriptors) {
        // An event whose processes have gone stays readable for ever.
        descriptor.fd = (descriptor.revents & (POLLHUP | POLLERR)) != 0 ? -1 : descriptor.fd;
    }
}

/// From the opening of the events to the closing of the file.
class Recording {
public:
    Recording(const RecordOptions& options, const Host& host, Child& child, AgentLaunch* agent, SignalRelay& signals,
              RecordListener& listener)
        : options_(options), host_(host), child_(child), agent_(agent), signals_(signals), listener_(listener),
          control_(options.control.empty() ? nullptr : std::make_unique<ControlChannel>(options.control)),
          topology_(read_topology(host.root)), choice_(choose_source(host, options.sampling)),
          events_(host, choice_.plan, child.pid(),
                  options.delay == 0 ? EventSet::Start::at_exec : EventSet::Start::tracking_at_exec),
          writer_(
              ChunkWriter(create_output(options.output, options.command.front(), child.pid(), host.root, outcome_.path),
                          options.max_size)),
          pipeline_(writer_, events_.decoder(), events_.roles(), options.search_paths),
          counters_(host, child.pid(), is_hardware(choice_.plan.source)) {}

    /// Returns how the program ended, unless it outlived the recording.
    std::optional<ChildExit> run(const std::string& fallback) {
        listener_.started(choice_.explanation + (agent_ != nullptr ? agent_->explanation() : ""));
        if (!fallback.empty()) {
            // Sampling the heap is only a default, and its loss is no cause for alarm.
            const bool was_asked_for =
                options_.tracing.sees_accesses() || options_.tracing.heap.mode == agent::HeapMode::all;
            was_asked_for ? listener_.warned(fallback) : listener_.started(fallback);
            writer_.add(
                Note{std::string(1, static_cast<char>(std::toupper(fallback.front()))) + fallback.substr(1) + "."});
        }
        if (options_.tracing.reduction == Reduction::representative) {
            pipeline_.thin_samples(agent::is_trace(options_.tracing.mode));
        }
        if (agent_ != nullptr) {
            follow_agents();
        }
        Schedule schedule(write_heading(), options_.delay, options_.duration);
        if (const int error = child_.release(); error != 0) {
            listener_.warned(cannot_run_text(options_.command.front(), error));
        }
        std::vector<pollfd> descriptors{{signals_.descriptor(), POLLIN, 0},
                                        {control_ ? control_->descriptor() : -1, POLLIN, 0}};
        for (const int ring : events_.descriptors()) {
            descriptors.push_back({ring, POLLIN, 0});
        }
        is_sampling_ = schedule.is_sampling();
        while (!schedule.has_ended()) {
            wait_for(descriptors,
                     std::min(now() + (ticker_ ? agent_drain_interval : drain_interval), schedule.next_change()));
            signals_.relay_to(child_.pid());
            exit_ = child_.poll_exit();
            exit_ ? schedule.end(now()) : schedule.advance(now());
            follow(schedule);
            obey_commands(schedule);
            if (is_sampling_) {
                events_.flush_hardware_if_due(now());
            }
            if (!pipeline_.is_full()) {
                drain();
            }
        }
        finish();
        return exit_;
    }

private:
    void follow_agents() {
        const Stream stream = agent_->stream(static_cast<Id>(choice_.plan.events.size() + 1));
        writer_.add(agent_->heap_setup());
        if (agent_->options().sees_accesses()) {
            writer_.add(stream);
            outcome_.exact_source = stream.source;
            outcome_.discards_trace = agent_->options().mode == agent::Mode::discard;
            ticker_.emplace(host_, agent_->tick_period());
        }
        accesses_ = &pipeline_.follow_agents(host_, *agent_, stream,
                                             topology_.caches.empty() ? 0 : topology_.caches.back().size);
        agent_->set_paused(options_.delay != 0);
    }

    void finish_agents() {
        accesses_->finish(outcome_.ending);
        outcome_.bursts = accesses_->bursts();
        outcome_.untraced = accesses_->untraced();
        outcome_.lost_heap_events = agent_->heap_setup().lost_events;
        if (ticker_ && ticker_->refused() > 0) {
            outcome_.untraced.push_back(
                {"a thread got no timer to start its bursts, for lack of descriptors (ulimit -n) or memory",
                 ticker_->refused()});
        }
        for (const Untraced& untraced : outcome_.untraced) {
            writer_.add(untraced);
        }
    }

    /// Returns the session's start.
    std::uint64_t write_heading() {
        std::error_code ignored;
        constexpr std::size_t longest_command = 32 * kib;
        const Run run{.run_id = new_run_id(),
                      .command =
                          shell_command(options_.command).substr(0, std::min(longest_command, options_.max_size / 8)),
                      .directory = std::filesystem::current_path(ignored).string(),
                      .host = host_name(host_.root),
                      .kernel = host_.root.kernel_release(),
                      .cpu_model = cpu_model(host_.root),
                      .writer = "memsample " MEMSAMPLE_VERSION,
                      .start_time = now(),
                      .wall_time = now(CLOCK_REALTIME),
                      .cpus = static_cast<std::uint32_t>(host_.root.online_cpus().size())};
        writer_.add(run);
        for (const Cache& cache : topology_.caches) {
            writer_.add(cache);
        }
        for (const PlannedEvent& event : choice_.plan.events) {
            if (Stream stream = event.stream; stream.id != 0) {
                stream.reduction = options_.tracing.reduction == Reduction::representative ? Reduction::representative
                                                                                           : Reduction::none;
                writer_.add(stream);
            }
        }
        writer_.flush();
        return run.start_time;
    }

    void follow(Schedule& schedule) {
        if (const bool wanted = schedule.is_sampling() && !schedule.has_ended(); wanted != is_sampling_) {
            events_.set_sampling(wanted);
            is_sampling_ = wanted;
            if (agent_ != nullptr) {
                agent_->set_paused(!wanted);
            }
        }
        for (const Gap& pause : schedule.take_pauses()) {
            writer_.add(pause);
            outcome_.was_paused = true;
        }
    }

    void obey_commands(Schedule& schedule) {
        for (const std::string& command : control_ ? control_->read_commands() : std::vector<std::string>()) {
            if (command == "enable" || command == "disable") {
                schedule.set_sampling(command == "enable", now());
            } else if (command == "stop") {
                schedule.end(now());
            } else if (command != "ping") {
                listener_.warned(
                    fmt::format("'{}' is not a control command; use enable, disable, stop or ping", command));
            }
            follow(schedule);
            control_->acknowledge();
        }
    }

    void drain() {
        Pipeline::Round round{.horizon = now() - events_.delivery_delay(), .clock_offset = events_.clock_offset()};
        events_.drain(round.records);
        if (ticker_) {
            ticker_->follow(round.records, events_.decoder(), now());
        }
        round.counters = counters_.read_if_due(now());
        pipeline_.add(std::move(round));
    }

    void finish() {
        if (agent_ != nullptr) {
            agent_->channel().stop_listening();
        }
        Ending& ending = outcome_.ending;
        const CpuTimes times =
            exit_ ? exit_->times : read_cpu_times(SystemRoot(), static_cast<std::uint32_t>(child_.pid()));
        ending = {.time = now(),
                  .has_usage = true,
                  .user_time = times.user,
                  .system_time = times.system,
                  .watched_time = choice_.plan.source == Source::timer ? events_.counted() : 0,
                  .has_status = exit_.has_value(),
                  .status = static_cast<std::uint32_t>(exit_ ? exit_->status : 0)};
        drain();
        writer_.add(counters_.read(ending.time));
        Converter& converter = pipeline_.finish();
        if (agent_ != nullptr) {
            finish_agents();
        }
        outcome_.representation = pipeline_.finish_representation();
        converter.finish(events_.lost_records(), ending.time, [this](double fraction) {
            listener_.naming(fraction);
            return !signals_.relay_to(exit_ ? 0 : child_.pid());
        });
        ending.threads = converter.threads_started();
        if (converter.paused_time() > 0) {
            ending.watched_time = std::min(ending.watched_time, ending.user_time);
            ending.watched_time -= std::min(ending.watched_time, converter.paused_time());
        }
        outcome_.was_paused = outcome_.was_paused || converter.paused_time() > 0;
        ending.sampling_time =
            (converter.samples_taken() + writer_.totals().lost) * choice_.plan.events.back().stream.sample_cost;
        ending.recorder_time = now(CLOCK_PROCESS_CPUTIME_ID);
        writer_.add(ending);
        writer_.close();
        outcome_.totals = writer_.totals();
        listener_.finished(outcome_);
    }

    const RecordOptions& options_;
    const Host& host_;
    Child& child_;
    AgentLaunch* agent_; ///< null unless the program runs with the agent
    SignalRelay& signals_;
    RecordListener& listener_;
    RecordOutcome outcome_;
    std::unique_ptr<ControlChannel> control_;
    Topology topology_;
    SourceChoice choice_;
    EventSet events_;
    SessionWriter writer_;
    Pipeline pipeline_;
    CounterLog counters_;
    std::optional<Ticker> ticker_;
    AccessConverter* accesses_ = nullptr;
    bool is_sampling_ = false;
    std::optional<ChildExit> exit_;
};

} // namespace

int record(const RecordOptions& options, const Host& host, RecordListener& listener) {
    const std::string obstacle = options.tracing.needs_agent() ? why_no_agent(host.root, options.command.front()) : "";
    if (!obstacle.empty() && agent::is_trace(options.tracing.mode)) {
        throw Error("cannot trace: {}; record without --trace for samples", obstacle);
    }
    std::optional<AgentLaunch> agent;
    if (options.tracing.needs_agent() && obstacle.empty()) {
        agent.emplace(options.tracing, options.command.front(), options.search_paths);
    }
    Child child(options.command, [&] {
        if (agent) {
            agent->set_environment();
        }
    });
    SignalRelay signals;
    raise_descriptor_limit();
    std::optional<ChildExit> exit =
        Recording(options, host, child, agent ? &*agent : nullptr, signals, listener)
            .run(obstacle.empty()
                     ? ""
                     : (options.tracing.sees_accesses() ? "--reuse falls back to samples alone, so reuse is only "
                                                          "estimated and heap blocks have no names: "
                                                        : "heap blocks are not tracked: ") +
                           obstacle);
    for (std::vector<pollfd> descriptors{{signals.descriptor(), POLLIN, 0}}; !exit && !(exit = child.poll_exit());) {
        wait_for(descriptors, now() + second);
        signals.relay_to(child.pid());
    }
    return exit->status;
}

} // namespace memsample
