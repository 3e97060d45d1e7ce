#include "report/common_columns.hpp"

#include "report/agreement_words.hpp"
#include "report/blind_spot_words.hpp"
#include "report/share_words.hpp"

#include <algorithm>

namespace memsample {
namespace {

std::string hardware_meaning(const Profile& profile, const StreamChoice& choice) {
    std::string text =
        fmt::format("Source {}: shares are of {}, with each sample weighted by its {}.", name_of(choice.source),
                    measure_text(choice), choice.weighing.by_latency ? "latency times its period" : "period");
    if (choice.weighing.kind == AccessKind::store) {
        return text + " A store holds the program up only once the store buffer is full.";
    }
    std::uint32_t min_latency = 0;
    for (const Id id : choice.streams) {
        min_latency = std::max(min_latency, profile.tables().streams[id].min_latency);
    }
    // The kernel's own threshold is 3, which every load exceeds.
    text += min_latency > 3 ? fmt::format(" Only loads slower than {} cycles are sampled.", min_latency) : "";
    text += choice.traits.samples_any_instruction ? " Only loads that missed L1 have a latency." : "";
    if (profile.tables().streams[choice.streams.front()].counts_cycles) {
        text += " This event's periods are cycles, not operations, which overstates the slowest code and all amounts; "
                "ibs_op/cnt_ctl=1/ counts operations, as `memsample record` does.";
    }
    if (choice.weighing.is_by_kind() && profile.census().of(choice.streams).stores > 0) {
        text += " Loads and stores count samples. Stores have no part in the shares; --kind store ranks them.";
    }
    return text;
}

std::string trace_meaning(const Profile& profile, const StreamChoice& choice) {
    if (choice.traits.is_windowed) {
        return fmt::format(
            "Source trace, representative: {} windows are exact, and each is weighted by the part of the run "
            "that it stands for. Amounts and shares are estimates.",
            trace_windows(profile.tables()).size());
    }
    if (choice.traits.makes_up_addresses) {
        return fmt::format(
            "Source trace, approximate: counts by instruction and by mapping or block are exact, and so are "
            "regular addresses. Irregular ones {}. Times are those of the slowed run.",
            choice.drops_made_up ? "were not kept, and their accesses are left out here" : "are synthetic");
    }
    return "Source trace: shares are of all traced accesses. Times are those of the slowed run.";
}

std::string meaning_of(const Profile& profile, const StreamChoice& choice) {
    const StreamTraits& traits = choice.traits;
    if (traits.is_precise || choice.weighing.is_by_kind()) {
        return hardware_meaning(profile, choice);
    }
    if (traits.is_timed) {
        return fmt::format("Source timer: shares are of {}CPU time spent at an access. They are not miss counts.",
                           std::ranges::any_of(profile.tables().streams, &Stream::has_kernel) ? "" : "user ");
    }
    if (traits.sees_only_pages) {
        return "Source faults: shares are of page faults, which are mostly first touches of a page.";
    }
    if (traits.is_censored) {
        return "Source bursts: shares are of accesses, whose number is estimated from the pace of each burst. Ranges "
               "cover only the drawing of accesses from the bursts.";
    }
    if (traits.is_trace) {
        return trace_meaning(profile, choice);
    }
    return fmt::format("Shares are of the event {}, which is not a memory event.",
                       profile.tables().streams[choice.streams.front()].event);
}

} // namespace

void put_amount(Table& table, double weight, const StreamChoice& streams) {
    if (streams.unit == Unit::time) {
        table.put("amount", "time", Style::seconds, weight / static_cast<double>(second), ColumnRole::amount);
        return;
    }
    std::string heading = name_of(streams.unit);
    if (streams.weighing.is_by_kind()) {
        heading = (streams.weighing.by_latency ? heading : "in all") + " (est.)";
    }
    table.put("amount", heading, Style::count, weight, ColumnRole::amount);
}

void put_share(Table& table, const Tally& part, const Tally& whole, const StreamChoice& streams) {
    const bool is_count = streams.traits.is_complete;
    const Weighing& weighing = streams.weighing;
    const Share share = streams.share_of(part, whole);
    table.put("share", weighing.is_wait() ? "of wait" : "share", Style::share, share.value, ColumnRole::share);
    table.put("share_low", is_count ? "" : "95% range", Style::bounds, share.low, ColumnRole::share_range);
    table.put("share_high", "", Style::share, share.high);
    put_amount(table, part.weight, streams);
    table.put("samples", is_count || weighing.is_by_kind() ? "" : "samples", Style::count, part.samples,
              ColumnRole::detail);
    if (weighing.is_by_kind()) {
        table.put("", "loads", Style::count, known_if(whole.loads > 0, part.loads));
        table.put("", "stores", Style::count, known_if(whole.stores > 0, part.stores));
    }
}

std::string_view count_heading(std::string_view heading, const StreamChoice& streams) {
    return streams.weighing.is_by_kind() ? "" : heading;
}

void show_time_share(Table& table, const WeightSum& part, const WeightSum& whole) {
    if (whole.sum > 0) {
        const Share share = share_of(part, whole);
        table.put("", "of time", Style::share, share.value, ColumnRole::time_share);
        table.put("", "95% range", Style::bounds, share.low);
        table.put("", "", Style::share, share.high);
    }
}

void put_time_and_amounts(Table& table, const Tally& tally, const WeightSum& time, const WeightSum& whole_time,
                          const StreamChoice& streams) {
    const bool is_measured = streams.weighing.is_by_kind();
    const bool has_time = whole_time.sum > 0;
    const Share share = share_of(time, whole_time);
    table.put("time_share", "", Style::share, known_if(has_time, share.value));
    table.put("time_share_low", "", Style::share, known_if(has_time, share.low));
    table.put("time_share_high", "", Style::share, known_if(has_time, share.high));
    table.put("time_s", "", Style::seconds, known_if(has_time, time.sum * to_seconds(1)));
    table.put("load_amount", "", Style::count, known_if(is_measured, tally.load_amount.sum));
    table.put("store_amount", "", Style::count, known_if(is_measured, tally.store_amount.sum));
}

void put_latency(Table& table, const Tally& part, const Tally& whole) {
    table.put("mean_latency", "latency", Style::number,
              known_if(part.timed_amount > 0, ratio(part.cycles, part.timed_amount)), ColumnRole::latency);
    table.put("latency_share", "", Style::share, known_if(whole.cycles > 0, ratio(part.cycles, whole.cycles)));
}

std::string main_tiers_text(const std::array<double, tier_count>& amounts, double whole) {
    const auto share_of_tier = [&](const TierColumn& column) {
        return ratio(amounts.at(static_cast<std::size_t>(column.tier)), whole);
    };
    auto ranked = tier_columns;
    std::ranges::stable_sort(ranked, std::greater(), share_of_tier);
    std::vector<std::string> parts;
    for (const TierColumn& column : std::span(ranked).first(2)) {
        if (share_of_tier(column) >= 0.005) {
            parts.push_back(fmt::format("{} {:.0f}%", column.heading, 100 * share_of_tier(column)));
        }
    }
    return join(parts, " ");
}

void put_outcomes(Table& table, const Tally& part, const Tally& whole) {
    put_latency(table, part, whole);
    for (const TierColumn& column : tier_columns) {
        table.put(fmt::format("{}_share", column.key), "", Style::share,
                  known_if(whole.has_levels() && part.weight > 0, ratio(part.weight_in(column.tier), part.weight)));
    }
    table.put("", "levels", Style::text, known(main_tiers_text(part.tier_weight, part.weight)), ColumnRole::levels);
    table.put("tlb_miss_share", "", Style::share,
              known_if(part.tlb_amount > 0, ratio(part.tlb_miss_amount, part.tlb_amount)));
    table.put("hitm", "", Style::count, known_if(whole.has_levels(), part.hitm));
    table.put("locked", "", Style::count, known_if(whole.has_levels(), part.locked));
}

void put_process(Table& table, const Tables& tables, Id thread, const std::vector<Key>& keys) {
    const Process& process = tables.processes[tables.threads[thread].process];
    const bool is_one = std::ranges::count(keys, Key::process) > 0;
    const auto is_fixed = [&](Key key) { return is_one || std::ranges::count(keys, key) > 0; };
    RowSubject::Owner& owner = table.subject().owner;
    owner.pid = is_one ? std::optional(process.pid) : std::nullopt;
    owner.rank =
        is_fixed(Key::rank) && process.rank_plus_one != 0 ? std::optional(process.rank_plus_one - 1) : std::nullopt;
    owner.command = is_fixed(Key::command) ? process.command : "";
    owner.user = is_fixed(Key::user) ? process.user : "";
    owner.cgroup = is_fixed(Key::cgroup) ? process.cgroup : "";
    table.put("pid", "pid", Style::number, known_if(is_one, std::uint64_t{process.pid}), ColumnRole::pid);
    table.put("command", "command", Style::text, known(owner.command), ColumnRole::command);
    table.put("rank", "rank", Style::number, known_if(owner.rank.has_value(), std::uint64_t{owner.rank.value_or(0)}));
    table.put("host", "host", Style::text, known(is_fixed(Key::rank) ? process.host : ""));
    table.put("user", "user", Style::text, known(owner.user), ColumnRole::user);
    table.put("cgroup", "cgroup", Style::text, known(owner.cgroup), ColumnRole::cgroup);
}

void describe_streams(Report& report, const Profile& profile, const StreamChoice& choice) {
    report.facts.put("source", "", Style::text, name_of(choice.source));
    report.facts.put("unit", "", Style::text, choice.unit == Unit::time ? "seconds" : name_of(choice.unit));
    report.facts.put("reduction", "", Style::text, name_of(choice.reduction));
    report.notes.push_back(meaning_of(profile, choice));
    if (choice.traits.is_thinned) {
        report.notes.emplace_back("Outside the detailed windows, one sample stands for several, and has their weight.");
    }
    note_stand_ins(report.notes, choice);
    std::vector<std::string> others;
    for (const Id id : choice.passed_over) {
        others.push_back(profile.tables().streams[id].event);
    }
    if (!others.empty()) {
        report.notes.push_back(
            fmt::format("Not included: {}. Choose a stream with --source or --event.", join(others, ", ")));
    }
}

std::string no_samples_note(const Profile& profile, const Selection& selection) {
    const Tables& tables = profile.tables();
    if (!profile.session().sample_chunks().empty() && selection != Selection{}) {
        return "No samples match the selection.";
    }
    return tables.ending && profile.session().warnings().empty()
               ? why_no_samples(*tables.ending, std::ranges::count(tables.gaps, GapKind::paused, &Gap::kind) > 0)
               : "There are no samples.";
}

std::string no_addresses_note(bool imported) {
    return imported
               ? "No sample has a data address. Record them with `perf mem record -- COMMAND`, or where there is no "
                 "PMU "
                 "with `perf record -d -e page-faults -- COMMAND` or `memsample record COMMAND`."
               : "No sample has a data address.";
}

NamedTable gaps_table(const Profile& profile, const Selection& selection) {
    const Range time = selected_time(profile, selection);
    std::vector<Gap> gaps;
    std::ranges::copy_if(profile.tables().gaps, std::back_inserter(gaps), [&](const Gap& gap) {
        return profile.elapsed(gap.end) >= time.begin && profile.elapsed(gap.start) < time.end;
    });
    std::ranges::stable_sort(gaps, {}, &Gap::start);
    return {"gaps", "", Table::of(gaps, [&](Table& table, const Gap& gap) {
                table.put("kind", "gap", Style::text, name_of(gap.kind));
                table.put("start_s", "from", Style::seconds, to_seconds(profile.elapsed(gap.start)));
                table.put("end_s", "to", Style::seconds, to_seconds(profile.elapsed(gap.end)));
                table.put("records", "records", Style::count, known(gap.records));
            })};
}

NamedTable windows_table(const Profile& profile) {
    const Tables& tables = profile.tables();
    std::vector<DetailWindow> windows;
    std::ranges::copy_if(tables.windows, std::back_inserter(windows),
                         [](const DetailWindow& window) { return window.id != 0; });
    std::ranges::stable_sort(windows, {}, &DetailWindow::start);
    return {"windows", "Kept in full",
            Table::of(windows,
                      [&](Table& table, const DetailWindow& window) {
                          table.put("behaviour", "behaviour", Style::number, std::uint64_t{window.behaviour});
                          table.put("rank", "rank", Style::number,
                                    known_if(window.rank_plus_one != 0, std::uint64_t{window.rank_plus_one - 1}));
                          table.put("tid", "", Style::number, known(tables.threads[window.thread].tid));
                          table.put("start_s", "from", Style::seconds, to_seconds(profile.elapsed(window.start)));
                          table.put("end_s", "", Style::seconds, to_seconds(profile.elapsed(window.end)));
                          table.put("", "for", Style::seconds,
                                    to_seconds(window.end - std::min(window.start, window.end)));
                          table.put("first_iteration", "from iteration", Style::count, known(window.first_iteration));
                          table.put("iterations", "iterations", Style::count, known(window.iterations));
                          table.put("period_s", "period", Style::seconds,
                                    known_if(window.period != 0, to_seconds(window.period)));
                          table.put("samples", window.thread != 0 ? "accesses" : "samples", Style::count, window.rows);
                          table.put("stands_for", "stand for (est.)", Style::count, known(window.stands_for));
                          table.put("stands_for_low", "at least", Style::count, known(window.fewest));
                          table.put("stands_for_high", "at most", Style::count, known(window.most));
                      }),
            12};
}

NamedTable caches_table(const std::vector<Cache>& caches) {
    return {"caches", "", Table::of(caches, [](Table& table, const Cache& cache) {
                table.put("level", "level", Style::number, std::uint64_t{cache.level});
                table.put("bytes", "size", Style::bytes, cache.size);
                table.put("ways", "ways", Style::number, known(cache.ways));
                table.put("cpus", "CPUs", Style::number, known(cache.cpus));
            })};
}

std::string caches_text(const std::vector<Cache>& caches) {
    std::vector<std::string> parts;
    parts.reserve(caches.size());
    for (const Cache& cache : caches) {
        parts.push_back(fmt::format("L{} {}", cache.level, format_size(cache.size)));
    }
    return join(parts, ", ");
}

} // namespace memsample
