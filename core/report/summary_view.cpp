#include "report/summary_view.hpp"

#include "advice/blind_spots.hpp"
#include "profile/function_names.hpp"
#include "report/blind_spot_words.hpp"
#include "report/common_columns.hpp"
#include "report/verdict_words.hpp"
#include "report/views.hpp"

#include <fmt/chrono.h>

#include <algorithm>

namespace memsample {
namespace {

std::string date_text(std::uint64_t wall_time) {
    return wall_time == 0
               ? ""
               : fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(wall_time / second)));
}

Table streams_table(const Tables& tables, const Summary& summary) {
    return Table::of(summary.streams, [&](Table& table, const StreamTotals& totals) {
        const Stream& stream = tables.streams[totals.stream];
        const StreamTraits traits = traits_of(stream);
        const bool is_time = stream.unit == Unit::time;
        const double scale = is_time ? to_seconds(1) : 1;
        table.put("source", "source", Style::text, name_of(stream.source));
        table.put("event", "event", Style::text, known(stream.event));
        table.put("samples", "samples", Style::count, totals.samples);
        table.put("with_address", "with address", Style::count, totals.with_address);
        table.put("inferred", "inferred", Style::count, totals.inferred);
        table.put("object_only", "object only", Style::count, totals.anchored);
        table.put("lost", "lost", Style::count, totals.lost);
        table.put("in_tracer", "in tracer", Style::count, known(totals.in_tracer));
        table.put("accesses", "accesses", Style::count, known_if(traits.has_distances, totals.accesses));
        table.put("not_traced", "not traced", Style::count, known_if(traits.has_distances, totals.not_traced));
        table.put("filter", "filter", Style::text, known(stream.filter));
        table.put("reduction", "", Style::text, name_of(stream.reduction));
        table.put("", "kept", Style::text,
                  known(traits.is_windowed || traits.is_thinned || traits.makes_up_addresses ? name_of(stream.reduction)
                                                                                             : ""));
        table.put("throttled_s", "", Style::seconds, to_seconds(totals.throttled_time));
        const bool has_period = stream.period != 0 && !traits.is_windowed && !traits.is_thinned;
        const double period = has_period ? static_cast<double>(stream.period) : ratio(totals.weight, totals.samples);
        table.put("unit", "", Style::text, is_time ? "seconds" : name_of(stream.unit));
        table.put("period", "", Style::number, known_if(period > 0, period * scale));
        table.put("amount", "", Style::number, static_cast<double>(totals.weight) * scale);
        const std::string count = fmt::format("{}{:.0f} {}", has_period ? "" : "about ", period, name_of(stream.unit));
        table.put("", "one sample is", Style::text,
                  known_if(period > 0, is_time ? format_seconds(period * scale) : count));
    });
}

void put_run_facts(Table& facts, const Profile& profile, const Summary& summary) {
    const Tables& tables = profile.tables();
    const Ending ending = tables.ending.value_or(Ending{});
    facts.put("command", "command", Style::text, known(tables.run.command));
    facts.put("target", "target", Style::text, known(tables.run.target));
    facts.put("rank", "rank", Style::number,
              known_if(tables.run.rank_plus_one != 0, std::uint64_t{tables.run.rank_plus_one - 1}));
    facts.put("ranks", "ranks", Style::count, known(tables.run.ranks));
    facts.put("files", "files", Style::count, known(tables.parts.size()));
    facts.put("started", "started", Style::text, known(date_text(tables.run.wall_time)));
    facts.put("host", "host", Style::text, known(tables.run.host));
    facts.put("cpu", "CPU", Style::text, known(tables.run.cpu_model));
    facts.put("", "caches", Style::text, known(caches_text(tables.caches)));
    facts.put("kernel", "kernel", Style::text, known(tables.run.kernel));
    facts.put("run_id", "", Style::text, known(tables.run.run_id));
    facts.put("complete", "complete", Style::text, profile.session().warnings().empty());
    facts.put("exit_status", "exit status", Style::number, known_if(ending.has_status, std::uint64_t{ending.status}));
    facts.put("duration_s", "elapsed", Style::seconds, to_seconds(profile.duration()));
    facts.put("user_s", "user", Style::seconds, known_if(ending.has_usage, to_seconds(ending.user_time)));
    facts.put("system_s", "system", Style::seconds, known_if(ending.has_usage, to_seconds(ending.system_time)));
    const Coverage coverage = summary.coverage.value_or(Coverage{});
    facts.put("sampled_s", "sampled", Style::seconds,
              known_if(summary.coverage.has_value(), to_seconds(coverage.sampled)));
    facts.put("unsampled_user_s", "unsampled user", Style::seconds,
              known_if(summary.coverage && !coverage.paused, to_seconds(coverage.missed())));
    facts.put("threads", "threads", Style::count, known(ending.threads));
    facts.put("bursts", "bursts", Style::count, known(tables.bursts.size() - 1));
    facts.put("estimated_cost", "cost (estimated)", Style::share,
              known_if(summary.cost.has_value(), summary.cost.value_or(0)));
    facts.put("recorder_cpu_s", "recorder CPU", Style::seconds,
              known_if(ending.recorder_time != 0, to_seconds(ending.recorder_time)));
    facts.put("file_bytes", "file size", Style::bytes, profile.session().file_bytes());
}

void add_totals(Report& report, const Profile& profile, const Selection& selection, const Summary& summary) {
    report.table = streams_table(profile.tables(), summary);
    report.notes = recorder_notes(profile.tables());
    put_run_facts(report.facts, profile, summary);
    report.more.push_back(windows_table(profile));
    report.more.push_back(gaps_table(profile, selection));
    report.more.push_back(
        {"untraced", "", Table::of(profile.tables().untraced, [&](Table& table, const Untraced& untraced) {
             table.put("reason", "reason", Style::text, untraced.reason);
             table.put("count", "count", Style::count, untraced.count);
             table.put("first_s", "first", Style::seconds,
                       known_if(untraced.first_time != 0, to_seconds(profile.elapsed(untraced.first_time))));
             table.put("first_name", "in", Style::text, known(untraced.first_name));
         })});
    if (summary.all_samples == 0) {
        report.notes.push_back(no_samples_note(profile, {}));
    } else if (selection == Selection{} && std::ranges::all_of(summary.streams, [](const StreamTotals& stream) {
                   return stream.with_address == 0;
               })) {
        report.notes.push_back(no_addresses_note(profile.tables().run.imported));
    }
}

} // namespace

std::vector<std::string> recorder_notes(const Tables& tables) {
    std::vector<std::string> notes;
    std::ranges::transform(tables.notes, std::back_inserter(notes), &Note::text);
    for (const Untraced& untraced : has_distances(tables) ? std::span<const Untraced>() : std::span(tables.untraced)) {
        notes.push_back(untraced_text(untraced, false));
    }
    return notes;
}

Report summary_report(const Profile& profile, const Selection& selection, const Summary& summary,
                      const MemoryVerdict& verdict, const std::vector<WordedFinding>& findings) {
    Report report;
    report.facts.put("memory_bound", "", Style::text, name_of(verdict.is_memory_bound));
    report.facts.put("memory_bound_evidence", "", Style::text, grounds_text(verdict));
    const auto put_finding = [&profile](Table& table, const WordedFinding& finding) {
        table.put("kind", "", Style::text, finding.kind);
        const Estimate speedup = finding.speedup.value_or(Estimate{});
        table.put("function", "", Style::text, known(without_twins(finding.function)));
        table.put("file", "", Style::text, known(finding.file));
        table.put("line", "", Style::number, known(finding.line));
        table.put("object", "", Style::text, known(profile.objects()[finding.object].name));
        table.put("share", "", Style::share,
                  known_if(finding.share.has_value(), finding.share.value_or(Share{}).value));
        table.put("speedup", "", Style::factor, known_if(finding.speedup.has_value(), speedup.value));
        table.put("speedup_low", "", Style::factor, known_if(finding.speedup.has_value(), speedup.low));
        table.put("speedup_high", "", Style::factor, known_if(finding.speedup.has_value(), speedup.high));
        table.put("remedy", "", Style::text, known(finding.remedy));
        table.put("change", "", Style::text, known(finding.changes.empty() ? "" : finding.changes.front().text));
        table.put("try_command", "", Style::text, known(join(finding.try_command, " ")));
        table.put("text", "", Style::text, finding.in_full());
        table.put("", "finding", Style::text, finding.with_command());
    };
    report.more.push_back(
        {.key = "findings", .heading = "Findings", .table = Table::of(findings, put_finding), .is_prose = true});
    add_totals(report, profile, selection, summary);
    return report;
}

Report totals_view(const Profile& profile, const Query& query, const Job& job) {
    Report report{.title = "Totals"};
    add_totals(report, profile, query.selection, summarise(profile, query.selection, job));
    return report;
}

} // namespace memsample
