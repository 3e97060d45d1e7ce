#include "recorder/recording.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"
#include "recorder/heading.hpp"
#include "recorder/recording_end.hpp"
#include "recorder/sampling_loop.hpp"

namespace memsample {
namespace {

/// Returns the time of the start.
std::uint64_t start_first_file(RecordingParts& parts, Heading heading) {
    parts.pipeline.processes().set_rank(heading.run.rank_plus_one);
    if (parts.options.tracing.names_python) {
        parts.pipeline.python_namer().turn_on();
    }
    for (const std::uint32_t pid :
         parts.attachment != nullptr ? parts.attachment->processes() : std::vector<std::uint32_t>()) {
        parts.pipeline.processes().process(pid, now());
    }
    const std::uint64_t start = heading.run.start_time = now();
    heading.run.wall_time = now(CLOCK_REALTIME);
    parts.files.start(std::move(heading));
    if (parts.options.tracing.reduction == Reduction::representative) {
        parts.pipeline.thin_samples(!agent::is_trace(parts.options.tracing.mode) && !parts.options.tracing.agrees);
    }
    if (parts.options.measures_working_set) {
        const bool is_from_birth = parts.attachment == nullptr && parts.options.delay == 0;
        parts.pipeline.watch_pages({parts.options.working_set_interval,
                                    is_from_birth ? std::optional(start) : std::nullopt,
                                    [&listener = parts.listener](const std::string& text) { listener.warned(text); }},
                                   parts.options.delay == 0);
    }
    return start;
}

void follow_agents(RecordingParts& parts, RecordOutcome& outcome) {
    const Stream stream = parts.agent->stream(static_cast<Id>(parts.choice.plan.events.size() + 1));
    parts.files.writer().add(parts.agent->heap_setup());
    if (parts.agent->options().sees_accesses()) {
        parts.files.writer().add(stream);
        outcome.exact_source = stream.source;
        outcome.discards_trace = parts.agent->options().mode == agent::Mode::discard;
        parts.ticker.emplace(parts.host, parts.agent->channel());
    }
    parts.accesses = &parts.pipeline.follow_agents(parts.host, *parts.agent, stream, parts.topology);
    parts.agent->set_paused(parts.options.delay != 0);
}

} // namespace

void run_recording(RecordingParts& parts, const std::string& fallback) {
    RecordOutcome outcome;
    const std::uint64_t start = start_first_file(parts, announce(parts, fallback));
    if (parts.agent != nullptr) {
        follow_agents(parts, outcome);
    }
    SamplingLoop loop(parts, start, outcome);
    RecordingEnd end(parts, outcome);
    try {
        parts.program.release();
        loop.run();
    } catch (const std::exception& error) {
        end.fail(error);
    }

    Finisher finisher(parts.program, parts.listener, parts.hurry, parts.options.exit_now != nullptr);
    try {
        end.finish(finisher);
    } catch (const std::exception& error) {
        parts.listener.warned(
            fmt::format("cannot complete the file: {}", shortage_behind(error).value_or(error.what())));
    }
    if (finisher.has_left_work()) {
        parts.control.reset();
        parts.options.exit_now(parts.program.wait());
    }
}

} // namespace memsample
