// The part of a Recording that follows its last sample.
#include "recorder/recording.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"

namespace memsample {

Ending Recording::measure_ending() {
    const std::optional<ChildExit>& exit = program_.exit();
    std::optional<CpuTimes> times;
    if (attachment_ != nullptr) {
        attachment_->has_ended();
        times = attachment_->cpu_times();
    } else {
        times = exit ? exit->times : read_cpu_times(SystemRoot(), static_cast<std::uint32_t>(child_->pid()));
    }
    // The times are the whole run's, and would be wrong for the last of several files.
    const bool has_usage = times && files_.count() == 1;
    const bool has_status = exit && attachment_ == nullptr;
    const bool counts_time = has_usage && !events_->needs_filter();
    return {.time = now(),
            .has_usage = has_usage,
            .user_time = has_usage ? times->user : 0,
            .system_time = has_usage ? times->system : 0,
            .watched_time = counts_time ? events_->watched_time() : 0,
            .has_status = has_status,
            .status = static_cast<std::uint32_t>(has_status ? exit->status : 0)};
}

void Recording::finish_agents(RecordOutcome& outcome) {
    accesses_->finish(outcome.ending);
    outcome.bursts = accesses_->bursts();
    outcome.untraced = accesses_->untraced();
    outcome.lost_heap_events = agent_->heap_setup().lost_events;
    if (ticker_ && ticker_->refused() > 0) {
        outcome.untraced.push_back(
            {"a thread got no timer to start its bursts, for lack of descriptors (ulimit -n) or memory",
             ticker_->refused()});
    }
    for (const Untraced& untraced : outcome.untraced) {
        files_.writer().add(untraced);
    }
}

/// It works on a copy of the outcome, as it may be left behind.
RecordOutcome Recording::convert_the_rest(RecordOutcome outcome) {
    Converter& converter = pipeline_.finish();
    pipeline_.throw_if_failed();
    Ending& ending = outcome.ending;
    if (attachment_ != nullptr && converter.processes().has_seen_fork()) {
        // The times of its children, which were sampled too, are not known.
        ending = {.time = ending.time};
    }
    if (agent_ != nullptr) {
        finish_agents(outcome);
    }
    outcome.representation = pipeline_.finish_representation();
    ending.threads = converter.threads_started();
    if (converter.paused_time() > 0) {
        ending.watched_time = std::min(ending.watched_time, ending.user_time);
        ending.watched_time -= std::min(ending.watched_time, converter.paused_time());
        outcome.was_paused = true;
    }
    const std::uint64_t samples_taken = converter.samples_taken() + pipeline_.dropped_records();
    ending.sampling_time = (samples_taken + events_->lost_records()) * choice_.plan.sample_cost();

    const std::uint64_t dropped =
        pipeline_.dropped_records() + (accesses_ != nullptr ? accesses_->dropped_accesses() : 0);
    if (dropped > 0) {
        const std::uint64_t from = std::min(pipeline_.time_reached(), ending.time);
        files_.writer().add(Gap{0, GapKind::lost, from, ending.time, dropped});
        outcome.shortfalls.push_back(
            fmt::format("the recorder was interrupted, so the last {} of the run are missing, with about {} records",
                        format_seconds(to_seconds(ending.time - from)), format_count(dropped)));
    }
    if (const std::size_t unopened = pipeline_.unopened_binaries(); unopened > 0) {
        outcome.shortfalls.push_back(fmt::format("names and addresses are missing for {} of the binaries: {}",
                                                 format_count(unopened), descriptor_shortage_text()));
    }
    return outcome;
}

void Recording::finish(Finisher& finisher) {
    if (ticker_) {
        ticker_->stop();
    }
    if (agent_ != nullptr) {
        agent_->channel().stop_listening();
    }
    // The program may run on.
    events_->set_sampling(false);
    MemoryReserve::spend();
    try {
        outcome_.ending = measure_ending();
        drain(false);
        if (counters_) {
            files_.writer().add(counters_->read(outcome_.ending.time));
        }
    } catch (const std::exception& error) {
        fail(error);
    }
    const std::uint64_t end = outcome_.ending.time;
    const std::uint64_t reached = std::min(pipeline_.time_reached(), end);
    // What the work shares with this function lives for as long as either does.
    const auto converted = std::make_shared<RecordOutcome>(outcome_);
    try {
        if (!finisher.run(
                "converting the last records", [this, converted] { *converted = convert_the_rest(*converted); },
                [&] {
                    return std::min(ratio(std::max(pipeline_.time_reached(), reached) - reached, end - reached), 1.0);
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
        pipeline_.finish().finish(events_->lost_records(), end, [&](double fraction) {
            *named = fraction;
            return !hurry_.stop_requested();
        });
        files_.wait_for_earlier_files();
    };
    try {
        finisher.run("looking up names", find_names, [&] { return named->load(); });
    } catch (const std::exception& error) {
        fail(error);
    }
    close_file(!failure_);
}

void Recording::close_file(bool is_whole) {
    if (failure_) {
        outcome_.shortfalls.push_back(
            fmt::format("the recording ended early, and the rest of the run is missing: {}", *failure_));
    }
    for (const std::string& shortfall : outcome_.shortfalls) {
        files_.writer().add(as_sentence(shortfall));
    }
    outcome_.ending.recorder_time = now(CLOCK_PROCESS_CPUTIME_ID);
    outcome_.totals = files_.close(is_whole ? std::optional(outcome_.ending) : std::nullopt);
    outcome_.path = files_.path();
    outcome_.files = files_.count();
    listener_.finished(outcome_);
}

} // namespace memsample
