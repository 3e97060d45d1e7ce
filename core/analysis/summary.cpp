#include "analysis/summary.hpp"

#include "scan/chunk_choice.hpp"

#include <algorithm>
#include <map>

namespace memsample {
namespace {

/// The totals that only the rows can tell, by stream.
class StreamCounter {
public:
    explicit StreamCounter(const Tables& tables) : tables_(tables), totals_(tables.streams.size()) {}

    static Needs needs() {
        return {.fields = {Field::stream, Field::site, Field::address, Field::anchor, Field::weight},
                .made_up_addresses = false};
    }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            StreamTotals& stream = totals_[batch[Field::stream][row]];
            const Site& site = tables_.sites[batch[Field::site][row]];
            const bool has_address =
                batch[Field::address][row] != 0 || (!batch.made_up.empty() && batch.made_up[row] != 0);
            ++stream.samples;
            stream.with_address += has_address ? 1 : 0;
            stream.inferred += has_address && site.inferred ? 1 : 0;
            stream.anchored += batch[Field::anchor][row] != 0 ? 1 : 0;
            stream.in_tracer += site.in_tracer ? 1 : 0;
            stream.weight += batch[Field::weight][row];
        }
    }

    void merge(const StreamCounter& other) {
        for (std::size_t stream = 0; stream < totals_.size(); ++stream) {
            for (const auto count : {&StreamTotals::samples, &StreamTotals::with_address, &StreamTotals::inferred,
                                     &StreamTotals::anchored, &StreamTotals::in_tracer, &StreamTotals::weight}) {
                totals_[stream].*count += other.totals_[stream].*count;
            }
        }
    }

    const std::vector<StreamTotals>& totals() const { return totals_; }

private:
    const Tables& tables_;
    std::vector<StreamTotals> totals_;
};

/// Of the selected threads.
StreamTotals count_whole_trace(const Profile& profile, const Selection& selection, Id stream, const Job& job) {
    const std::vector<StoredChunk>& chunks = profile.session().sample_chunks();
    const ChunkChoice choice = choose_chunks(profile, selection, {{stream}}, {}, false, job);
    StreamTotals totals;
    for (std::size_t index = 0; index < chunks.size(); ++index) {
        const bool is_counted = choice.stands_for[index] != 0 && chunks[index].kind == ChunkKind::accesses;
        totals.samples += is_counted ? chunks[index].rows : 0;
    }
    totals.with_address = totals.weight = totals.samples;
    const std::vector<char> threads = selected_threads(profile.tables(), selection);
    const StandIns stand_ins(profile.tables(), selection);
    for (const DetailWindow& window : profile.tables().windows) {
        if (window.stream == stream && threads[profile.tables().threads.checked(window.thread)] != 0) {
            totals.weight += window.estimated_rows() * stand_ins.ranks_of(window.id) - window.rows;
        }
    }
    return totals;
}

void count_seen_accesses(const Tables& tables, StreamTotals& totals) {
    const StreamTraits traits = traits_of(tables.streams[totals.stream]);
    if (!traits.has_distances) {
        return;
    }
    totals.accesses = traits.is_trace ? totals.samples : 0;
    for (const Burst& burst : tables.bursts) {
        totals.accesses += burst.accesses;
    }
    for (const Untraced& untraced : tables.untraced) {
        totals.not_traced += untraced.count;
    }
}

/// Those of the chosen streams, with what the tables add. `totals` go by stream.
std::vector<StreamTotals> complete_totals(const Tables& tables, const StreamChoice& choice,
                                          std::vector<StreamTotals> totals) {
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
            count_seen_accesses(tables, chosen.back());
        }
    }
    return chosen;
}

Planned<std::vector<StreamTotals>> plan_totals(Scan& scan, const Selection& selection, const Job& job) {
    const Profile& profile = scan.profile();
    const StreamChoice choice = all_streams(profile, selection);
    std::map<Id, StreamTotals> whole_traces;
    for (const Id id : choice.streams) {
        if (traits_of(profile.tables().streams[id]).is_trace && !selection.picks_rows()) {
            whole_traces[id] = count_whole_trace(profile, selection, id, job.quiet());
        }
    }
    StreamChoice to_read = choice;
    // Stream 0 may be in any chunk, and so would have the trace read after all.
    std::erase_if(to_read.streams,
                  [&](Id id) { return whole_traces.contains(id) || (id == 0 && !whole_traces.empty()); });
    const StreamCounter& counter = scan.add(selection, to_read, StreamCounter(profile.tables()));
    return [&profile, &counter, choice, whole_traces] {
        std::vector<StreamTotals> totals = counter.totals();
        for (const auto& [id, own] : whole_traces) {
            totals[id] = own;
        }
        return complete_totals(profile.tables(), choice, std::move(totals));
    };
}

Summary make_summary(const Tables& tables, std::vector<StreamTotals> selected, const std::vector<StreamTotals>& all) {
    Summary summary{.streams = std::move(selected)};
    std::optional<std::uint64_t> timer_time;
    for (const StreamTotals& totals : all) {
        summary.all_samples += totals.samples;
        if (traits_of(tables.streams[totals.stream]).is_timed) {
            timer_time = timer_time.value_or(0) + totals.weight;
        }
    }
    summary.cost = tables.ending ? estimated_cost(*tables.ending) : std::nullopt;
    if (tables.ending && tables.ending->has_usage && timer_time) {
        const bool paused = std::ranges::count(tables.gaps, GapKind::paused, &Gap::kind) > 0;
        const bool has_kernel = std::ranges::any_of(tables.streams, &Stream::has_kernel);
        const std::uint64_t cpu_time = tables.ending->user_time + (has_kernel ? tables.ending->system_time : 0);
        summary.coverage = {*timer_time, paused ? tables.ending->watched_time : cpu_time, paused};
    }
    return summary;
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

Planned<Summary> plan_summary(Scan& scan, const Selection& selection, const Job& job) {
    const auto selected = plan_totals(scan, selection, job);
    const auto all = selection == Selection{} ? selected : plan_totals(scan, {}, job);
    return [&tables = scan.profile().tables(), selected, all] { return make_summary(tables, selected(), all()); };
}

Summary summarise(const Profile& profile, const Selection& selection, const Job& job) {
    Scan scan(profile);
    const Planned<Summary> summary = plan_summary(scan, selection, job);
    scan.run(job);
    return summary();
}

} // namespace memsample
