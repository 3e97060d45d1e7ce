#include "compare/lost_costs.hpp"

#include "analysis/summary.hpp"
#include "report/completeness.hpp"

#include <algorithm>
#include <csignal>

namespace memsample {
namespace {

/// What is missing is estimated from what was kept. Beyond this share of the whole, the estimate is not trusted.
constexpr double most_estimated_share = 0.1;

void lacks_unknown_part(RunCosts& run, std::string_view why) {
    run.lost = unknown_cost;
    run.warnings.push_back(fmt::format("{}: {}", run.name, why));
}

/// The samples that the gaps within the selected time may have held.
double samples_in_gaps(const Profile& profile, const Selection& selection, const StreamChoice& streams) {
    // The kernel throttles an event that fires more often than this, unless it is told otherwise.
    constexpr std::uint64_t throttled_period = 10 * microsecond;
    const Range time = selected_time(profile, selection);
    double samples = 0;
    for (const Gap& gap : profile.tables().gaps) {
        if (profile.elapsed(gap.end) < time.begin || profile.elapsed(gap.start) >= time.end) {
            continue;
        }
        // Streams share their rings, so a loss may be of any stream, whichever reported it.
        if (gap.kind == GapKind::lost) {
            samples += static_cast<double>(gap.records);
        } else if (gap.kind == GapKind::throttled &&
                   (gap.stream == 0 || std::ranges::count(streams.streams, gap.stream) > 0)) {
            const std::uint64_t period = profile.tables().streams[streams.streams.front()].period;
            samples += ratio(gap.end - std::min(gap.start, gap.end),
                             streams.unit == Unit::time && period != 0 ? period : throttled_period);
        }
    }
    return samples;
}

/// The CPU time that the kernel counted and no sample stands for, as that of threads shorter than a period.
double unsampled_seconds(const Profile& profile, const StreamChoice& streams, const Job& job) {
    if (!streams.traits.is_timed) {
        return 0;
    }
    const Coverage coverage = summarise(profile, {}, job).coverage.value_or(Coverage{});
    // The kernel accounts by ticks, so smaller differences are noise. With pauses it gives no user time to go by.
    const bool is_beyond_ticks = coverage.missed() > std::max(20 * millisecond, coverage.expected / 5);
    return is_beyond_ticks && !coverage.paused ? to_seconds(coverage.missed()) : 0;
}

/// A file has only the words of each reason.
bool has_reason(const Untraced& untraced, std::string_view words) {
    return untraced.reason.find(words) != std::string::npos;
}

bool is_of_single_accesses(const Untraced& untraced) {
    return has_reason(untraced, "whose address is not worked out");
}

/// A loss of all streams that lasts to the end, as when the recorder is interrupted, takes accesses with it that nobody
/// counted. The ranks of a joined session each have an end of their own.
bool has_lost_its_end(const Tables& tables) {
    const std::uint64_t end = tables.parts.empty() ? tables.ending.value_or(Ending{}).time : 0;
    return std::ranges::any_of(
        tables.gaps, [&](const Gap& gap) { return gap.kind == GapKind::lost && gap.stream == 0 && gap.end >= end; });
}

RunExtent extent_of(const Profile& profile) {
    const Tables& tables = profile.tables();
    const Ending ending = tables.ending.value_or(Ending{});
    const bool is_attached_for_a_while = !tables.run.target.empty() && tables.run.command.empty();
    const bool is_rotated_out = tables.run.sequence != 0 && !ending.has_status;
    return {.status = ending.has_status ? std::optional(ending.status) : std::nullopt,
            .was_paused = std::ranges::count(tables.gaps, GapKind::paused, &Gap::kind) > 0,
            .watched_time = is_attached_for_a_while || is_rotated_out ? profile.duration() : 0};
}

void note_early_end(RunCosts& run, const Tables& tables) {
    constexpr std::uint32_t cannot_run = 126;
    constexpr std::uint32_t by_signal = 128;
    const Ending ending = tables.ending.value_or(Ending{});
    // Only the recorder's last file has its time.
    const bool saw_end_of_launch = tables.run.target.empty() && ending.recorder_time != 0;
    if (ending.has_status && ending.status > by_signal && ending.status < by_signal + NSIG) {
        lacks_unknown_part(run, fmt::format("The program was ended by signal {}.", ending.status - by_signal));
    } else if (ending.has_status && ending.status >= cannot_run && ending.status < by_signal) {
        lacks_unknown_part(run, fmt::format("The program could not be started (status {}).", ending.status));
    } else if (saw_end_of_launch && !ending.has_status) {
        lacks_unknown_part(run, "The recording ended before the program did.");
    }
}

} // namespace

void bound_lost_samples(RunCosts& run, const Profile& profile, const Selection& selection, const StreamChoice& streams,
                        const Job& job) {
    const std::uint64_t kept = stored_samples(profile, streams);
    // A run in which no load was slow has a wait of 0, and shows through its other samples that it ran.
    if ((streams.weighing.is_wait() ? profile.session().sample_count() : kept) == 0) {
        lacks_unknown_part(run, "It has no samples to judge by.");
        return;
    }
    const double missed = samples_in_gaps(profile, selection, streams);
    if (missed > most_estimated_share * (missed + static_cast<double>(kept))) {
        run.lost = unknown_cost;
        return;
    }
    const double unsampled = unsampled_seconds(profile, streams, job);
    if (unsampled > 0) {
        run.notes.push_back(
            fmt::format("{}: Samples missed {} of its CPU time; raise -F.", run.name, format_seconds(unsampled)));
    }
    run.lost += std::max(missed * run.grain, unsampled);
}

void bound_lost_accesses(RunCosts& run, const Profile& profile, const StreamChoice& streams) {
    if (stored_samples(profile, streams) == 0) {
        lacks_unknown_part(run, "It has no accesses to judge by.");
    }
    for (const Untraced& untraced : profile.tables().untraced) {
        if (is_of_single_accesses(untraced)) {
            // The widest is a tile, of 16 rows that may each lie in two lines.
            constexpr double most_lines = 32;
            run.lost += most_lines * static_cast<double>(untraced.count);
        } else if (!has_reason(untraced, "allocator")) {
            run.lost = unknown_cost;
        }
    }
    if (has_lost_its_end(profile.tables())) {
        run.lost = unknown_cost;
    }
    // A trace loses nothing with the kernel's records. Bursts need those to learn of each new thread.
    if (streams.traits.is_censored) {
        const StreamChoice timer = fittest_streams(profile, {}, Purpose::time);
        const double missed = samples_in_gaps(profile, {}, timer);
        const auto kept = static_cast<double>(stored_samples(profile, timer));
        if (missed > most_estimated_share * (missed + kept)) {
            run.lost = unknown_cost;
        } else {
            run.lost += run.total.amount * ratio(missed, kept);
        }
    }
}

void bound_lost_blocks(RunCosts& run, const Profile& profile) {
    const Tables& tables = profile.tables();
    if (profile.session().heap_chunks().empty() && tables.heap.mode != HeapMode::all) {
        lacks_unknown_part(run, "It has no allocations to judge by.");
    }
    // One allocation or free can be of any size.
    if (tables.heap.lost_events > 0 || !std::ranges::all_of(tables.untraced, is_of_single_accesses)) {
        run.lost = unknown_cost;
    }
}

void bound_lost_parts(RunCosts& run, const Profile& profile, const Selection& selection) {
    const Tables& tables = profile.tables();
    for (std::string& flaw : flaw_warnings(profile.session(), run.name)) {
        run.lost = unknown_cost;
        run.warnings.push_back(std::move(flaw));
    }
    note_early_end(run, tables);
    run.has_lost_objects = tables.heap.lost_events > 0;
    if (run.has_lost_objects && !selection.object.empty()) {
        run.lost = unknown_cost;
    }
    run.losses = loss_warnings(tables, run.name);
    run.extent = extent_of(profile);
}

void bound_unlike_extents(const std::vector<RunCosts*>& runs) {
    const auto any_run = [&](auto condition) {
        return std::ranges::any_of(runs, [&](const RunCosts* run) { return condition(run->extent); });
    };
    std::uint64_t longest = 0;
    for (const RunCosts* const run : runs) {
        longest = std::max(longest, run->extent.watched_time);
    }
    for (RunCosts* const run : runs) {
        const RunExtent& own = run->extent;
        if (run->lost == unknown_cost) {
            continue;
        }
        const double missed_time = own.watched_time != 0 ? 1 - ratio(own.watched_time, longest) : 0;
        if (own.status.value_or(0) != 0 &&
            any_run([&](const RunExtent& other) { return other.status && other.status != own.status; })) {
            lacks_unknown_part(
                *run, fmt::format("The program exited with status {}, unlike in another run.", own.status.value_or(0)));
        } else if (own.was_paused && any_run([](const RunExtent& other) { return !other.was_paused; })) {
            lacks_unknown_part(*run, "Sampling was paused, unlike in another run.");
        } else if (own.watched_time != 0 && any_run([](const RunExtent& other) { return other.watched_time == 0; })) {
            lacks_unknown_part(*run, "It covers a stretch of time, and another run covers a whole command.");
        } else if (missed_time > most_estimated_share) {
            lacks_unknown_part(*run, fmt::format("It covers {}, and another run covers {}.",
                                                 format_seconds(to_seconds(own.watched_time)),
                                                 format_seconds(to_seconds(longest))));
        } else {
            run->lost += run->total.amount * missed_time / (1 - missed_time);
        }
    }
}

} // namespace memsample
