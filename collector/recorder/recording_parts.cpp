#include "recorder/recording_parts.hpp"

#include "os/clock.hpp"
#include "python/command.hpp"

#include <unistd.h>

namespace memsample {
namespace {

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

std::unique_ptr<EventSet> open_events(const Subjects& subjects, const RecordOptions& options, const Host& host,
                                      const SourcePlan& plan) {
    if (subjects.attachment != nullptr) {
        return std::make_unique<EventSet>(host, plan, *subjects.attachment);
    }
    const EventSet::Start start = options.delay == 0 ? EventSet::Start::at_exec : EventSet::Start::tracking_at_exec;
    return std::make_unique<EventSet>(host, plan, subjects.child->pid(), start);
}

/// The one that `%p` stands for in a file's name.
pid_t pid_for_names(const Subjects& subjects, const RecordOptions& options) {
    if (subjects.attachment == nullptr) {
        return subjects.child->pid();
    }
    return options.target.is_tasks() ? static_cast<pid_t>(subjects.attachment->processes().front()) : ::getpid();
}

} // namespace

RecordingParts::RecordingParts(const RecordOptions& asked, const Host& machine, Subjects subjects, ProgramWatch& watch,
                               RecordListener& told)
    : Subjects(subjects), options(asked), host(machine), program(watch), listener(told),
      control(options.control.empty() ? nullptr : std::make_unique<ControlChannel>(options.control)),
      topology(read_topology(host.root)), choice(choose_for(attachment, options, host)),
      events(open_events(subjects, options, host, choice.plan)),
      files(options, attachment != nullptr ? attachment->stem() : options.command.front(),
            pid_for_names(subjects, options), host.root, listener, hurry.get_token()),
      pipeline(files.writer(), events->decoder(), events->roles(), options.search_paths, hurry.get_token()) {
    if (attachment == nullptr) {
        counters.emplace(host, child->pid(), is_hardware(choice.plan.source));
    } else if (events->needs_filter() || choice.plan.samples_whole_cpus()) {
        pipeline.filter().follow_only(attachment->processes(), options.target.tids);
    }
}

Pipeline::Round RecordingParts::drain() {
    Pipeline::Round round{.horizon = now() - EventSet::delivery_delay};
    events->drain(round.records);
    if (ticker) {
        ticker->follow(round.records, events->decoder(), now());
    }
    round.counters = counters ? counters->read_if_due(now()) : std::nullopt;
    return round;
}

} // namespace memsample
