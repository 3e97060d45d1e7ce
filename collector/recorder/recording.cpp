#include "recorder/recording.hpp"

#include "os/clock.hpp"
#include "os/launcher.hpp"
#include "recorder/output_name.hpp"

#include <unistd.h>

namespace memsample {
namespace {

/// Rings are drained this often even when they are not filling, to open binaries while their processes live.
constexpr std::uint64_t drain_interval = 20 * millisecond;
/// With bursts or a trace, also so that a new thread soon gets its ticks.
constexpr std::uint64_t agent_drain_interval = 5 * millisecond;

SourceChoice choose_for(const Attachment* attachment, const RecordOptions& options, const Host& host) {
    SamplingOptions sampling = options.sampling;
    const bool samples_cpus = attachment != nullptr && !options.target.is_tasks();
    // Idle CPUs are interrupted too, and the recorder's own work is the machine's, which the calibration doesn't see.
    sampling.budget /= samples_cpus ? 3 : 1;
    SourceChoice choice = choose_source(host, sampling);
    if (attachment != nullptr) {
        attachment->adapt(choice.plan);
    }
    if (sampling.with_kernel.value_or(samples_cpus)) {
        include_kernel(choice.plan, host.root);
    }
    return choice;
}

Note as_sentence(std::string text) {
    text.front() = static_cast<char>(std::toupper(text.front()));
    return {text + "."};
}

} // namespace

void wait_for(std::vector<pollfd>& descriptors, std::uint64_t deadline) {
    const std::uint64_t wait = deadline - std::min(deadline, now());
    const timespec timeout{static_cast<std::time_t>(wait / second), static_cast<long>(wait % second)};
    ::ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
    for (pollfd& descriptor : descriptors) {
        // An event whose processes have gone stays readable for ever.
        descriptor.fd = (descriptor.revents & (POLLHUP | POLLERR)) != 0 ? -1 : descriptor.fd;
    }
}

Recording::Recording(const RecordOptions& options, const Host& host, Subjects subjects, SignalRelay& signals,
                     RecordListener& listener)
    : options_(options), host_(host), child_(subjects.child), attachment_(subjects.attachment), agent_(subjects.agent),
      signals_(signals), listener_(listener),
      control_(options.control.empty() ? nullptr : std::make_unique<ControlChannel>(options.control)),
      topology_(read_topology(host.root)), choice_(choose_for(attachment_, options, host)),
      events_(attachment_ != nullptr
                  ? std::make_unique<EventSet>(host, choice_.plan, *attachment_)
                  : std::make_unique<EventSet>(host, choice_.plan, child_->pid(),
                                               options.delay == 0 ? EventSet::Start::at_exec
                                                                  : EventSet::Start::tracking_at_exec)),
      files_(options, attachment_ != nullptr ? attachment_->stem() : options.command.front(),
             attachment_ == nullptr      ? child_->pid()
             : options.target.is_tasks() ? static_cast<pid_t>(attachment_->processes().front())
                                         : ::getpid(),
             host.root, listener),
      pipeline_(files_.writer(), events_->decoder(), events_->roles(), options.search_paths) {
    if (attachment_ == nullptr) {
        counters_.emplace(host, child_->pid(), is_hardware(choice_.plan.source));
    } else if (events_->needs_filter() || choice_.plan.samples_whole_cpus()) {
        pipeline_.filter().follow_only(attachment_->processes(), options.target.tids);
    }
}

std::optional<ChildExit> Recording::run(const std::string& fallback) {
    Heading heading = announce(fallback);
    pipeline_.processes().set_rank(heading.run.rank_plus_one);
    for (const std::uint32_t pid : attachment_ != nullptr ? attachment_->processes() : std::vector<std::uint32_t>()) {
        pipeline_.processes().process(pid, now());
    }
    const std::uint64_t start = heading.run.start_time = now();
    heading.run.wall_time = now(CLOCK_REALTIME);
    files_.start(std::move(heading));
    if (options_.tracing.reduction == Reduction::representative) {
        pipeline_.thin_samples(agent::is_trace(options_.tracing.mode));
    }
    if (agent_ != nullptr) {
        follow_agents();
    }
    Schedule schedule(start, options_.delay, options_.duration);
    next_rotation_ = options_.switch_interval != 0 ? start + options_.switch_interval : never;
    is_sampling_ = attachment_ == nullptr && schedule.is_sampling();
    follow(schedule);
    if (const int error = child_ != nullptr ? child_->release() : 0; error != 0) {
        listener_.warned(cannot_run_text(options_.command.front(), error));
    }

    std::vector<pollfd> descriptors{{signals_.descriptor(), POLLIN, 0},
                                    {control_ ? control_->descriptor() : -1, POLLIN, 0}};
    for (const int ring : events_->descriptors()) {
        descriptors.push_back({ring, POLLIN, 0});
    }
    while (!schedule.has_ended()) {
        wait_for(descriptors,
                 std::min(now() + (ticker_ ? agent_drain_interval : drain_interval), schedule.next_change()));
        has_subject_ended() ? schedule.end(now()) : schedule.advance(now());
        follow(schedule);
        obey_commands(schedule);
        if (!pipeline_.is_full()) {
            drain(is_sampling_);
        }
    }
    finish();
    return exit_;
}

bool Recording::has_subject_ended() {
    const bool is_asked_to_end = signals_.relay_to(child_ != nullptr ? child_->pid() : 0);
    exit_ = child_ != nullptr ? child_->poll_exit() : std::nullopt;
    if (attachment_ != nullptr && now() >= next_look_) {
        next_look_ = now() + std::max(drain_interval, attachment_->processes().size() * 2 * millisecond);
        if (attachment_->has_ended()) {
            return true;
        }
    }
    return child_ != nullptr ? exit_.has_value() : is_asked_to_end;
}

Run Recording::describe_run() const {
    constexpr std::size_t longest_command = 32 * kib;
    std::error_code ignored;
    const Launcher launcher = attachment_ == nullptr ? find_launcher() : Launcher{};
    // Where nothing identifies a launch, at least different programs are kept apart.
    const bool is_identified = !launcher.rank || !launcher.launch.empty() || launcher.ranks != 0;
    return {.run_id = new_run_id(),
            .command = shell_command(options_.command).substr(0, std::min(longest_command, options_.max_size / 8)),
            .directory = std::filesystem::current_path(ignored).string(),
            .host = host_name(host_.root),
            .kernel = host_.root.kernel_release(),
            .cpu_model = cpu_model(host_.root),
            .writer = "memsample " MEMSAMPLE_VERSION,
            .cpus = static_cast<std::uint32_t>(host_.root.online_cpus().size()),
            .target = attachment_ != nullptr ? attachment_->description() : "",
            .rank_plus_one = launcher.rank ? *launcher.rank + 1 : 0,
            .ranks = launcher.rank ? launcher.ranks : 0,
            .job = !launcher.rank  ? ""
                   : is_identified ? launcher.launch
                                   : std::string(base_name(options_.command.front()))};
}

Heading Recording::announce(const std::string& fallback) {
    Heading heading{describe_run(), topology_.caches};
    listener_.started(choice_.explanation + (agent_ != nullptr ? agent_->explanation() : ""));
    if (attachment_ != nullptr) {
        listener_.started(fmt::format("sampling {}{}", attachment_->description(),
                                      child_ == nullptr && options_.duration == never ? "; Ctrl-C ends it" : ""));
    }
    if (!fallback.empty()) {
        // Sampling the heap is only a default, and its loss is no cause for alarm.
        const bool was_asked_for = options_.tracing.sees_accesses() || options_.tracing.follows_mpi ||
                                   options_.tracing.heap.mode == agent::HeapMode::all;
        was_asked_for ? listener_.warned(fallback) : listener_.started(fallback);
        heading.notes.push_back(as_sentence(fallback));
    }
    if (attachment_ != nullptr && !attachment_->warning().empty()) {
        listener_.warned(attachment_->warning());
        heading.notes.push_back(as_sentence(attachment_->warning()));
    }
    for (const PlannedEvent& event : choice_.plan.events) {
        if (event.stream.id != 0) {
            Stream& stream = heading.streams.emplace_back(event.stream);
            stream.reduction =
                options_.tracing.reduction == Reduction::representative ? Reduction::representative : Reduction::none;
            const bool follows_cpus =
                attachment_ != nullptr && (!options_.target.is_tasks() || events_->needs_filter());
            stream.event = follows_cpus && stream.source == Source::timer ? "cpu-clock" : stream.event;
        }
    }
    return heading;
}

void Recording::follow_agents() {
    const Stream stream = agent_->stream(static_cast<Id>(choice_.plan.events.size() + 1));
    files_.writer().add(agent_->heap_setup());
    if (agent_->options().sees_accesses()) {
        files_.writer().add(stream);
        outcome_.exact_source = stream.source;
        outcome_.discards_trace = agent_->options().mode == agent::Mode::discard;
        ticker_.emplace(host_, agent_->channel());
    }
    accesses_ =
        &pipeline_.follow_agents(host_, *agent_, stream, topology_.caches.empty() ? 0 : topology_.caches.back().size);
    agent_->set_paused(options_.delay != 0);
}

void Recording::finish_agents() {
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
        files_.writer().add(untraced);
    }
}

void Recording::follow(Schedule& schedule) {
    if (const bool wanted = schedule.is_sampling() && !schedule.has_ended(); wanted != is_sampling_) {
        events_->set_sampling(wanted);
        is_sampling_ = wanted;
        if (agent_ != nullptr) {
            agent_->set_paused(!wanted);
        }
    }
    for (const Gap& pause : schedule.take_pauses()) {
        files_.writer().add(pause);
        outcome_.was_paused = true;
    }
}

void Recording::obey_commands(Schedule& schedule) {
    for (const std::string& command : control_ ? control_->read_commands() : std::vector<std::string>()) {
        if (command == "enable" || command == "disable") {
            schedule.set_sampling(command == "enable", now());
        } else if (command == "stop") {
            schedule.end(now());
        } else if (command != "ping") {
            listener_.warned(fmt::format("'{}' is not a control command; use enable, disable, stop or ping", command));
        }
        follow(schedule);
        control_->acknowledge();
    }
}

void Recording::drain(bool may_rotate) {
    Pipeline::Round round{.horizon = now() - EventSet::delivery_delay};
    events_->drain(round.records);
    if (ticker_) {
        ticker_->follow(round.records, events_->decoder(), now());
    }
    round.counters = counters_ ? counters_->read_if_due(now()) : std::nullopt;
    if (may_rotate && round.horizon >= next_rotation_) {
        next_rotation_ =
            round.horizon + options_.switch_interval - (round.horizon - next_rotation_) % options_.switch_interval;
        try {
            round.handover = files_.rotate(round.horizon);
        } catch (const Error& error) {
            listener_.warned(fmt::format("{}; the current file goes on", error.what()));
        }
    }
    pipeline_.add(std::move(round));
}

Ending Recording::measure_ending() {
    std::optional<CpuTimes> times;
    if (attachment_ != nullptr) {
        attachment_->has_ended();
        times = attachment_->cpu_times();
    } else {
        times = exit_ ? exit_->times : read_cpu_times(SystemRoot(), static_cast<std::uint32_t>(child_->pid()));
    }
    // The times are the whole run's, and would be wrong for the last of several files.
    const bool has_usage = times && files_.count() == 1;
    const bool has_status = exit_ && attachment_ == nullptr;
    const bool counts_time = has_usage && !events_->needs_filter();
    return {.time = now(),
            .has_usage = has_usage,
            .user_time = has_usage ? times->user : 0,
            .system_time = has_usage ? times->system : 0,
            .watched_time = counts_time ? events_->watched_time() : 0,
            .has_status = has_status,
            .status = static_cast<std::uint32_t>(has_status ? exit_->status : 0)};
}

void Recording::finish() {
    if (agent_ != nullptr) {
        agent_->channel().stop_listening();
    }
    Ending& ending = outcome_.ending = measure_ending();
    drain(false);
    if (counters_) {
        files_.writer().add(counters_->read(ending.time));
    }
    Converter& converter = pipeline_.finish();
    if (attachment_ != nullptr && converter.processes().has_seen_fork()) {
        // The times of its children, which were sampled too, are not known.
        ending = {.time = ending.time};
    }
    if (agent_ != nullptr) {
        finish_agents();
    }
    outcome_.representation = pipeline_.finish_representation();
    converter.finish(events_->lost_records(), ending.time, [this](double fraction) {
        listener_.naming(fraction);
        return !signals_.relay_to(exit_ || child_ == nullptr ? 0 : child_->pid());
    });
    ending.threads = converter.threads_started();
    if (converter.paused_time() > 0) {
        ending.watched_time = std::min(ending.watched_time, ending.user_time);
        ending.watched_time -= std::min(ending.watched_time, converter.paused_time());
    }
    outcome_.was_paused = outcome_.was_paused || converter.paused_time() > 0;
    ending.sampling_time = (converter.samples_taken() + files_.writer().totals().lost) * choice_.plan.sample_cost();
    ending.recorder_time = now(CLOCK_PROCESS_CPUTIME_ID);
    outcome_.totals = files_.close(ending);
    outcome_.path = files_.path();
    outcome_.files = files_.count();
    listener_.finished(outcome_);
}

} // namespace memsample
