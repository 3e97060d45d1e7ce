#include "recorder/recording_end.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"

namespace memsample {

void RecordingEnd::fail(const std::exception& error) {
    MemoryReserve::spend();
    if (!failure_) {
        failure_ = shortage_behind(error).value_or(error.what());
    }
}

Ending RecordingEnd::measure_ending() {
    const std::optional<ChildExit>& exit = parts_.program.exit();
    std::optional<CpuTimes> times;
    if (parts_.attachment != nullptr) {
        parts_.attachment->has_ended();
        times = parts_.attachment->cpu_times();
    } else {
        times = exit ? exit->times : read_cpu_times(SystemRoot(), static_cast<std::uint32_t>(parts_.child->pid()));
    }
    // The times are the whole run's, and would be wrong for the last of several files.
    const bool has_usage = times && parts_.files.count() == 1;
    const bool has_status = exit && parts_.attachment == nullptr;
    const bool counts_time = has_usage && !parts_.events->needs_filter();
    return {.time = now(),
            .has_usage = has_usage,
            .user_time = has_usage ? times->user : 0,
            .system_time = has_usage ? times->system : 0,
            .watched_time = counts_time ? parts_.events->watched_time() : 0,
            .has_status = has_status,
            .status = static_cast<std::uint32_t>(has_status ? exit->status : 0),
            .peak_bytes = has_status && has_usage ? exit->peak_rss : 0};
}

void RecordingEnd::finish_agents(RecordOutcome& outcome) {
    parts_.accesses->finish(outcome.ending);
    outcome.bursts = parts_.accesses->bursts();
    outcome.untraced = parts_.accesses->untraced();
    outcome.lost_heap_events = parts_.agent->heap_setup().lost_events;
    if (parts_.ticker && parts_.ticker->refused() > 0) {
        outcome.untraced.push_back(
            {"a thread got no timer to start its bursts, for lack of descriptors (ulimit -n) or memory",
             parts_.ticker->refused()});
    }
    for (const Untraced& untraced : outcome.untraced) {
        parts_.files.writer().add(untraced);
    }
}

/// It works on a copy of the outcome, as it may be left behind.
RecordOutcome RecordingEnd::convert_the_rest(RecordOutcome outcome) {
    Converter& converter = parts_.pipeline.finish();
    parts_.pipeline.throw_if_failed();
    Ending& ending = outcome.ending;
    if (parts_.attachment != nullptr && converter.processes().has_seen_fork()) {
        // The times of its children, which were sampled too, are not known.
        ending = {.time = ending.time};
    }
    if (parts_.agent != nullptr) {
        finish_agents(outcome);
    }
    outcome.representation = parts_.pipeline.finish_representation();
    ending.threads = converter.threads_started();
    if (converter.paused_time() > 0) {
        ending.watched_time = std::min(ending.watched_time, ending.user_time);
        ending.watched_time -= std::min(ending.watched_time, converter.paused_time());
        outcome.was_paused = true;
    }
    const std::uint64_t samples_taken = converter.samples_taken() + parts_.pipeline.dropped_records();
    ending.sampling_time = (samples_taken + parts_.events->lost_records()) * parts_.choice.plan.sample_cost();

    const std::uint64_t dropped =
        parts_.pipeline.dropped_records() + (parts_.accesses != nullptr ? parts_.accesses->dropped_accesses() : 0);
    if (dropped > 0) {
        const std::uint64_t from = std::min(parts_.pipeline.time_reached(), ending.time);
        parts_.files.writer().add(Gap{0, GapKind::lost, from, ending.time, dropped});
        outcome.shortfalls.push_back(
            fmt::format("the recorder was interrupted, so the last {} of the run are missing, with about {} records",
                        format_seconds(to_seconds(ending.time - from)), format_count(dropped)));
    }
    if (const std::size_t unopened = parts_.pipeline.unopened_binaries(); unopened > 0) {
        outcome.shortfalls.push_back(fmt::format("names and addresses are missing for {} of the binaries: {}",
                                                 format_count(unopened), descriptor_shortage_text()));
    }
    return outcome;
}

void RecordingEnd::finish(Finisher& finisher) {
    if (parts_.ticker) {
        parts_.ticker->stop();
    }
    if (parts_.agent != nullptr) {
        parts_.agent->channel().stop_listening();
    }
    // The program may run on.
    parts_.events->set_sampling(false);
    MemoryReserve::spend();
    try {
        outcome_.ending = measure_ending();
        parts_.pipeline.add(parts_.drain());
        if (parts_.counters) {
            parts_.files.writer().add(parts_.counters->read(outcome_.ending.time));
        }
    } catch (const std::exception& error) {
        fail(error);
    }
    const std::uint64_t end = outcome_.ending.time;
    const std::uint64_t reached = std::min(parts_.pipeline.time_reached(), end);
    // What the work shares with this function lives for as long as either does.
    const auto converted = std::make_shared<RecordOutcome>(outcome_);
    try {
        if (!finisher.run(
                "converting the last records", [this, converted] { *converted = convert_the_rest(*converted); },
                [&] {
                    return std::min(ratio(std::max(parts_.pipeline.time_reached(), reached) - reached, end - reached),
                                    1.0);
                })) {
            outcome_.shortfalls.emplace_back("the recorder was interrupted, so the end of the run is missing");
            close_file(false);
            return;
        }
        outcome_ = std::move(*converted);
    } catch (const std::exception& error) {
        fail(error);
    }
    const auto named = std::make_shared<std::atomic<double>>(0);
    const auto find_names = [this, end, named] {
        parts_.pipeline.finish().finish(parts_.events->lost_records(), end, [&](double fraction) {
            *named = fraction;
            return !parts_.hurry.stop_requested();
        });
        parts_.files.wait_for_earlier_files();
    };
    try {
        finisher.run("looking up names", find_names, [&] { return named->load(); });
    } catch (const std::exception& error) {
        fail(error);
    }
    close_file(!failure_);
}

void RecordingEnd::close_file(bool is_whole) {
    if (failure_) {
        outcome_.shortfalls.push_back(
            fmt::format("the recording ended early, and the rest of the run is missing: {}", *failure_));
    }
    for (const std::string& shortfall : outcome_.shortfalls) {
        parts_.files.writer().add(as_sentence(shortfall));
    }
    outcome_.ending.recorder_time = now(CLOCK_PROCESS_CPUTIME_ID);
    outcome_.totals = parts_.files.close(is_whole ? std::optional(outcome_.ending) : std::nullopt);
    outcome_.path = parts_.files.path();
    outcome_.files = parts_.files.count();
    parts_.listener.finished(outcome_);
}

} // namespace memsample
