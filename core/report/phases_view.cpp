#include "analysis/phases/phase_metrics.hpp"
#include "profile/code_map.hpp"
#include "report/common_columns.hpp"
#include "report/object_columns.hpp"
#include "report/views.hpp"

namespace memsample {
namespace {

void put_metrics(Table& table, const Profile& profile, const PhaseBreakdown& breakdown, const PhaseMetrics& metrics) {
    const Tally& tally = metrics.tally;
    const auto optional_real = [](std::optional<double> value) {
        return known_if(value.has_value(), value.value_or(0));
    };
    table.put("duration_s", "elapsed", Style::seconds, to_seconds(metrics.duration));
    table.put(
        "top_function", "top function", Style::symbol,
        known_if(tally.samples > 0 || metrics.cpu_time.sum > 0, place_of(profile.tables(), metrics.top_site).label()));
    put_object_name(table, "top_object", "top object", profile.objects()[metrics.top_object]);
    put_share(table, tally, breakdown.total, breakdown.streams);
    show_time_share(table, metrics.cpu_time, breakdown.total_time);
    table.put("threads", "threads", Style::count, metrics.threads);
    table.put("footprint_bytes", "in use (est.)", Style::bytes, known(metrics.footprint.value_or(0)));
    table.put("loads", count_heading("loads", breakdown.streams), Style::count, tally.loads);
    table.put("stores", count_heading("stores", breakdown.streams), Style::count, tally.stores);
    table.put("faults", "faults", Style::count,
              breakdown.streams.traits.sees_only_pages && !metrics.faults ? Cell(tally.weight)
                                                                          : optional_real(metrics.faults));
    table.put("ipc", "IPC", Style::number,
              known_if(metrics.cycles > 0 && metrics.instructions,
                       ratio(metrics.instructions.value_or(0), metrics.cycles.value_or(0))));
    table.put("mean_latency", "latency", Style::number,
              known_if(tally.timed_amount > 0, ratio(tally.cycles, tally.timed_amount)));
    for (const TierColumn& column : tier_columns) {
        table.put(fmt::format("{}_wait_cycles", column.key), "", Style::count,
                  known_if(breakdown.total.cycles > 0, metrics.tier_cycles.at(static_cast<std::size_t>(column.tier))));
    }
    table.put("", "wait by level", Style::text, known(main_tiers_text(metrics.tier_cycles, tally.cycles)));
    put_time_and_amounts(table, tally, metrics.cpu_time, breakdown.total_time, breakdown.streams);
}

} // namespace

Report phases_view(const Profile& profile, const Query& query, const Job& job) {
    constexpr double for_the_phases = 0.4;
    const Phases& phases = phases_of(profile, job.part(0, for_the_phases));
    const PhaseBreakdown breakdown = measure_phases(profile, query.selection, job.part(for_the_phases, 1));
    Report report{.title = "Phases"};
    const auto put_name = [&](Table& table, const PhaseMetrics& metrics) {
        table.put("name", "name", Style::text,
                  known(phases.are_named && metrics.phase != 0 ? phases.names[metrics.phase - 1] : ""));
    };
    report.table = Table::of(breakdown.stretches, [&](Table& table, const PhaseMetrics& metrics) {
        table.subject().phase = metrics.phase;
        table.put("phase", "phase", Style::number, std::uint64_t{metrics.phase});
        put_name(table, metrics);
        table.put("start_s", "from", Style::seconds, to_seconds(metrics.time.begin));
        table.put("end_s", "to", Style::seconds, to_seconds(metrics.time.end));
        put_metrics(table, profile, breakdown, metrics);
    });
    report.more.push_back({"phases", breakdown.phases.size() < breakdown.stretches.size() ? "Each phase in all" : "",
                           Table::of(breakdown.phases, [&](Table& table, const PhaseMetrics& metrics) {
                               table.subject().phase = metrics.phase;
                               table.put("phase", "phase", Style::number, std::uint64_t{metrics.phase});
                               put_name(table, metrics);
                               table.put("stretches", "stretches", Style::count, metrics.stretches);
                               put_metrics(table, profile, breakdown, metrics);
                           })});
    report.more.push_back({"iterations", "", Table::of(phases.iteration_starts, [](Table& table, std::uint64_t start) {
                               table.put("start_s", "from", Style::seconds, to_seconds(start));
                           })});
    report.more.push_back(windows_table(profile));
    report.facts.put("period_s", "period", Style::seconds,
                     known_if(phases.period.has_value(), phases.period.value_or(0) * to_seconds(1)));
    report.facts.put("", "iterations", Style::count, known(phases.iteration_starts.size()));
    describe_streams(report, profile, breakdown.streams);
    if (breakdown.total.samples == 0) {
        report.notes = {no_samples_note(profile, query.selection)};
    } else if (!profile.tables().counters.empty()) {
        report.notes.emplace_back(
            "Faults and IPC are the whole program's, interpolated between readings 100 ms apart.");
    }
    return report;
}

} // namespace memsample
