#include "analysis/summary.hpp"

#include "analysis/cursor.hpp"

#include <algorithm>

namespace memsample {
namespace {

void count_exact(const Tables& tables, StreamTotals& totals) {
    const Source source = tables.streams[totals.stream].source;
    if (!is_exact(source)) {
        return;
    }
    totals.accesses = source == Source::trace ? totals.samples : 0;
    for (const Burst& burst : tables.bursts) {
        totals.accesses += burst.accesses;
    }
    for (const Untraced& untraced : tables.untraced) {
        totals.not_traced += untraced.count;
    }
}

std::vector<StreamTotals> count_streams(const Profile& profile, const Selection& selection, const Job& job) {
    const Tables& tables = profile.tables();
    std::vector<StreamTotals> totals(tables.streams.size());
    const StreamChoice choice = all_streams(profile, selection);
    StreamChoice to_read = choice;
    // The index tells all that there is to know of a whole trace.
    std::erase_if(to_read.streams, [&](Id id) {
        if (tables.streams[id].source != Source::trace || selection != Selection{.source = selection.source}) {
            return false;
        }
        totals[id].samples = totals[id].with_address = totals[id].weight = stored_samples(profile, {{id}});
        for (const DetailWindow& window : trace_windows(tables)) {
            totals[id].weight += window.stands_for - std::min(window.rows, window.stands_for);
        }
        return true;
    });
    if (to_read.streams.size() < choice.streams.size()) {
        std::erase(to_read.streams, 0U);
    }
    Cursor cursor(profile, selection, to_read,
                  {{Field::stream, Field::site, Field::address, Field::anchor, Field::weight}}, job);
    while (const Batch* batch = cursor.next()) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            StreamTotals& stream = totals[(*batch)[Field::stream][row]];
            const Site& site = tables.sites[(*batch)[Field::site][row]];
            const bool has_address = (*batch)[Field::address][row] != 0;
            ++stream.samples;
            stream.with_address += has_address ? 1 : 0;
            stream.inferred += has_address && site.inferred ? 1 : 0;
            stream.anchored += (*batch)[Field::anchor][row] != 0 ? 1 : 0;
            stream.in_tracer += site.in_tracer ? 1 : 0;
            stream.weight += (*batch)[Field::weight][row];
        }
    }
    for (const Gap& gap : tables.gaps) {
        // A loss that no stream owns is counted once, with the first.
        StreamTotals& stream =
            totals[gap.stream != 0 && gap.stream < totals.size() ? gap.stream : choice.streams.front()];
        stream.lost += gap.kind == GapKind::lost ? gap.records : 0;
        stream.throttled_time += gap.kind == GapKind::throttled ? gap.end - std::min(gap.start, gap.end) : 0;
    }
    std::vector<StreamTotals> chosen;
    for (const Id id : choice.streams) {
        if (id != 0 || (totals[0].samples > 0 && std::ranges::count(chosen, 0U, &StreamTotals::stream) == 0)) {
            chosen.push_back(totals[id]);
            chosen.back().stream = id;
            count_exact(tables, chosen.back());
        }
    }
    return chosen;
}

} // namespace

std::optional<double> estimated_cost(const Ending& ending) {
    const std::uint64_t cpu_time = ending.user_time + ending.system_time;
    const std::uint64_t added = ending.sampling_time + ending.burst_time;
    if (!ending.has_usage || ending.was_traced || cpu_time <= added) {
        return std::nullopt;
    }
    return ratio(added, cpu_time - added);
}

Summary summarise(const Profile& profile, const Selection& selection, const Job& job) {
    const Tables& tables = profile.tables();
    Summary summary{.streams = count_streams(profile, selection, job)};

    const Selection everything{.preview_samples = selection.preview_samples};
    std::optional<std::uint64_t> timer_time;
    for (const StreamTotals& totals :
         selection == everything ? summary.streams : count_streams(profile, everything, job)) {
        const Stream& stream = tables.streams[totals.stream];
        summary.all_samples += totals.samples;

        if (stream.source == Source::timer) {
            timer_time = timer_time.value_or(0) + totals.weight;
        }
    }
    summary.cost = tables.ending ? estimated_cost(*tables.ending) : std::nullopt;
    if (tables.ending && tables.ending->has_usage && timer_time && selection.preview_samples == 0) {
        const bool paused = std::ranges::count(tables.gaps, GapKind::paused, &Gap::kind) > 0;
        const bool has_kernel = std::ranges::any_of(tables.streams, &Stream::has_kernel);
        const std::uint64_t cpu_time = tables.ending->user_time + (has_kernel ? tables.ending->system_time : 0);
        summary.coverage = {*timer_time, paused ? tables.ending->watched_time : cpu_time, paused};
    }
    return summary;
}

} // namespace memsample
