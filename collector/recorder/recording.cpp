#include "recorder/recording.hpp"

#include "os/clock.hpp"
#include "os/launcher.hpp"
#include "os/limits.hpp"
#include "python/command.hpp"
#include "recorder/output_name.hpp"

#include <unistd.h>

namespace memsample {
namespace {

/// Rings are drained this often even when they are not filling, to open binaries while their processes live.
constexpr std::uint64_t drain_interval = 20 * millisecond;
/// With bursts or a trace, also so that a new thread soon gets its ticks.
constexpr std::uint64_t agent_drain_interval = 5 * millisecond;

std::vector<std::string> command_of(const Attachment* attachment, const RecordOptions& options) {
    if (attachment == nullptr) {
        return options.command;
    }
    std::error_code ignored;
    return {std::filesystem::read_symlink(fmt::format("/proc/{}/exe", attachment->processes().front()), ignored)};
}

SourceChoice choose_for(const Attachment* attachment, const RecordOptions& options, const Host& host) {
    SamplingOptions sampling = options.sampling;
    const bool samples_cpus = attachment != nullptr && !options.target.is_tasks();
    // Idle CPUs are interrupted too, and the recorder's own work is the machine's, which the calibration doesn't see.
    sampling.budget /= samples_cpus ? 3 : 1;
    if (options.tracing.names_python && !samples_cpus && python::seems_to_run_python(command_of(attachment, options))) {
        // NumPy's loops run up to 12 KiB below the interpreter's frame, which has the line.
        sampling.short_stack_bytes = 16 * kib;
    }
    SourceChoice choice = choose_source(host, sampling);
    if (attachment != nullptr) {
        attachment->adapt(choice.plan);
    }
    if (sampling.with_kernel.value_or(samples_cpus)) {
        include_kernel(choice.plan, host.root);
    }
    return choice;
}

} // namespace

Recording::Recording(const RecordOptions& options, const Host& host, Subjects subjects, ProgramWatch& program,
                     RecordListener& listener)
    : options_(options), host_(host), child_(subjects.child), attachment_(subjects.attachment), agent_(subjects.agent),
      program_(program), listener_(listener),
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
             host.root, listener, hurry_.get_token()),
      pipeline_(files_.writer(), events_->decoder(), events_->roles(), options.search_paths, hurry_.get_token()) {
    if (attachment_ == nullptr) {
        counters_.emplace(host, child_->pid(), is_hardware(choice_.plan.source));
    } else if (events_->needs_filter() || choice_.plan.samples_whole_cpus()) {
        pipeline_.filter().follow_only(attachment_->processes(), options.target.tids);
    }
}

void Recording::run(const std::string& fallback) {
    Heading heading = announce(fallback);
    pipeline_.processes().set_rank(heading.run.rank_plus_one);
    if (options_.tracing.names_python) {
        pipeline_.python_namer().turn_on();
    }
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
    try {
        program_.release();
        sample_until_the_end(schedule);
    } catch (const std::exception& error) {
        fail(error);
    }
    Finisher finisher(program_, listener_, hurry_, options_.exit_now != nullptr);
    try {
        finish(finisher);
    } catch (const std::exception& error) {
        listener_.warned(fmt::format("cannot complete the file: {}", shortage_behind(error).value_or(error.what())));
    }
    if (finisher.has_left_work()) {
        control_.reset();
        options_.exit_now(program_.wait());
    }
}

void Recording::fail(const std::exception& error) {
    MemoryReserve::spend();
    if (!failure_) {
        failure_ = shortage_behind(error).value_or(error.what());
    }
}

void Recording::sample_until_the_end(Schedule& schedule) {
    std::vector<pollfd> descriptors{{program_.descriptor(), POLLIN, 0},
                                    {control_ ? control_->descriptor() : -1, POLLIN, 0}};
    for (const int ring : events_->descriptors()) {
        descriptors.push_back({ring, POLLIN, 0});
    }
    const std::uint64_t forced_period = options_.tracing.forced_period;
    const std::uint64_t interval = !ticker_             ? drain_interval
                                   : forced_period != 0 ? std::clamp(forced_period, millisecond, agent_drain_interval)
                                                        : agent_drain_interval;
    while (!schedule.has_ended()) {
        wait_for(descriptors, std::min(now() + interval, schedule.next_change()));
        has_subject_ended() ? schedule.end(now()) : schedule.advance(now());
        follow(schedule);
        obey_commands(schedule);
        if (!pipeline_.is_full()) {
            drain(is_sampling_);
        }
        pipeline_.throw_if_failed();
        if (!memory_reserve_.renew()) {
            throw std::bad_alloc();
        }
    }
}

bool Recording::has_subject_ended() {
    const bool is_asked_to_end = program_.attend();
    if (attachment_ != nullptr && now() >= next_look_) {
        next_look_ = now() + std::max(drain_interval, attachment_->processes().size() * 2 * millisecond);
        if (attachment_->has_ended()) {
            return true;
        }
    }
    return child_ != nullptr ? !program_.is_running() : is_asked_to_end;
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

} // namespace memsample
