#include "report/summary_view.hpp"

#include "analysis/diagnosis.hpp"
#include "report/breakdown_views.hpp"
#include "report/common_columns.hpp"
#include "report/ranks_view.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <future>
#include <ostream>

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
        table.put("accesses", "accesses", Style::count, known_if(is_exact(stream.source), totals.accesses));
        table.put("not_traced", "not traced", Style::count, known_if(is_exact(stream.source), totals.not_traced));
        table.put("filter", "filter", Style::text, known(stream.filter));
        table.put("reduction", "", Style::text, name_of(stream.reduction));
        table.put("", "kept", Style::text, known(stream.reduction != Reduction::none ? name_of(stream.reduction) : ""));
        table.put("throttled_s", "", Style::seconds, to_seconds(totals.throttled_time));
        const bool has_period = stream.period != 0 && stream.reduction != Reduction::representative;
        const double period = has_period ? static_cast<double>(stream.period) : ratio(totals.weight, totals.samples);
        table.put("unit", "", Style::text, is_time ? "seconds" : name_of(stream.unit));
        table.put("period", "", Style::number, known_if(period > 0, period * scale));
        table.put("amount", "", Style::number, static_cast<double>(totals.weight) * scale);
        table.put("", "one sample is", Style::text,
                  known_if(period > 0, is_time ? format_seconds(period * scale)
                                               : fmt::format("{}{:.0f} {}", has_period ? "" : "about ", period,
                                                             name_of(stream.unit))));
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
    facts.put("file_bytes", "file size", Style::bytes, profile.session().file().file_size());
}

std::vector<std::string> recorder_notes(const Tables& tables) {
    std::vector<std::string> notes;
    std::ranges::transform(tables.notes, std::back_inserter(notes), &Note::text);
    for (const Untraced& untraced :
         has_exact_stream(tables) ? std::span<const Untraced>() : std::span(tables.untraced)) {
        notes.push_back(untraced_text(untraced, false));
    }
    return notes;
}

std::string overview_heading(const Profile& profile, const Breakdown& breakdown) {
    std::string heading = format_seconds(to_seconds(profile.duration())) + " elapsed";
    if (const auto& ending = profile.tables().ending; ending && ending->has_usage) {
        heading += fmt::format(", {} user, {} system", format_seconds(to_seconds(ending->user_time)),
                               format_seconds(to_seconds(ending->system_time)));
    }
    if (breakdown.streams().is_windowed()) {
        return fmt::format("{}; {} accesses kept, which stand for about {}", heading,
                           format_count(breakdown.total().samples),
                           format_count(static_cast<std::uint64_t>(breakdown.total().weight)));
    }
    if (breakdown.streams().source == Source::trace) {
        return fmt::format("{}; {} accesses traced", heading, format_count(breakdown.total().samples));
    }
    return fmt::format("{}; {} {} samples, {} with an address", heading, format_count(breakdown.total().samples),
                       name_of(breakdown.streams().source), format_count(breakdown.total().with_address));
}

Report summary_report(const Profile& profile, const Selection& selection, const Summary& summary,
                      const Diagnosis& diagnosis) {
    Report report{.table = streams_table(profile.tables(), summary), .notes = recorder_notes(profile.tables())};
    report.facts.put("memory_bound", "", Style::text, name_of(diagnosis.is_memory_bound));
    report.facts.put("memory_bound_evidence", "", Style::text, diagnosis.evidence);
    put_run_facts(report.facts, profile, summary);
    report.more.push_back(
        {"findings", "Findings", Table::of(diagnosis.findings, [](Table& table, const Finding& finding) {
             table.put("kind", "", Style::text, finding.kind);
             table.put("remedy", "", Style::text, known(finding.remedy));
             table.put("text", "finding", Style::text, finding.in_full());
         })});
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
    return report;
}

/// Puts what the samples missed first, and keeps five in all. Returns what was missed and found no room.
std::vector<std::string> rank_findings(std::vector<Finding>& findings, std::vector<Finding> missed) {
    constexpr std::size_t most = 5;
    constexpr std::size_t kept_for_the_program = 2;
    std::vector<std::string> left_out;
    for (; missed.size() > most - std::min(findings.size(), kept_for_the_program); missed.pop_back()) {
        left_out.push_back(missed.back().text);
    }
    findings.insert(findings.begin(), missed.begin(), missed.end());
    findings.resize(std::min(findings.size(), most));
    return left_out;
}

/// The report's top rows and main columns. Its notes join `notes`.
Table top_of(Report report, std::size_t rows, std::vector<std::string>& notes) {
    report.table.rows.resize(std::min(report.table.rows.size(), rows));
    while (!report.table.rows.empty() &&
           report.table.at(report.table.rows.size() - 1, "samples") == Cell(std::uint64_t{0})) {
        report.table.rows.pop_back();
    }
    for (TableColumn& column : report.table.columns) {
        const bool is_detail = column.key == "samples" || column.key == "id" || column.key == "kind" ||
                               column.key == "top_code" || column.key == "born_s" || column.key == "huge_page_share" ||
                               column.key == "l1_miss_ratio" || column.key == "cgroup";
        column.heading = is_detail ? "" : column.heading;
    }
    std::ranges::copy_if(report.notes, std::back_inserter(notes),
                         [&](const std::string& note) { return std::ranges::count(notes, note) == 0; });
    return std::move(report.table);
}

} // namespace

Overview make_overview(const Profile& profile, const Query& query, const Job& job) {
    constexpr std::size_t default_rows = 5;
    // The two passes share nothing but the file.
    auto counting = std::async(std::launch::async, [&] { return summarise(profile, query.selection, {job.stop}); });
    const bool is_of_many = !profile.tables().run.target.empty() && profile.tables().processes.size() > 2;
    const Breakdown breakdown(profile, query.selection,
                              is_of_many ? std::vector{Key::object, Key::process} : std::vector{Key::object}, job,
                              query.cache_bytes);
    // A trace is too long to search for sharing unasked.
    const bool may_share = profile.tables().threads.size() > 2 && breakdown.streams().source != Source::trace &&
                           breakdown.streams().source != Source::faults;
    Diagnosis diagnosis =
        diagnose(profile, breakdown, may_share ? find_sharing(profile, query.selection, job) : Sharing{});
    if (ranks_in(profile.tables()).size() > 2) {
        if (const auto outliers = outlier_finding(cluster_ranks(profile, query.selection, job))) {
            diagnosis.findings.insert(diagnosis.findings.begin(), *outliers);
        }
    }
    const Summary summary = counting.get();
    const std::vector<std::string> left_out = rank_findings(diagnosis.findings, blind_spots(profile, summary));
    Overview overview{overview_heading(profile, breakdown),
                      fmt::format("Memory-bound: {}. {}", name_of(diagnosis.is_memory_bound), diagnosis.evidence),
                      diagnosis.findings};
    overview.summary = summary_report(profile, query.selection, summary, diagnosis);
    overview.summary.title = overview.verdict;
    overview.notes = recorder_notes(profile.tables());
    for (std::vector<std::string>* const notes : {&overview.notes, &overview.summary.notes}) {
        notes->insert(notes->end(), left_out.begin(), left_out.end());
    }
    if (breakdown.total().samples > 0) {
        overview.code =
            top_of(code_report(profile, breakdown, {Key::line}), query.top.value_or(default_rows), overview.notes);
        overview.objects =
            top_of(objects_report(profile, breakdown, {Key::object}), query.top.value_or(default_rows), overview.notes);
        if (is_of_many) {
            overview.processes = top_of(processes_report(profile, breakdown, {Key::process}),
                                        query.top.value_or(default_rows), overview.notes);
        }
    } else if (std::ranges::count(overview.findings, "no-samples", &Finding::kind) == 0) {
        overview.notes.push_back(no_samples_note(profile, query.selection));
    }
    return overview;
}

Report summary_view(const Profile& profile, const Query& query, const Job& job) {
    return make_overview(profile, query, job).summary;
}

void draw_overview(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                   const Job& job) {
    Overview overview = make_overview(profile, query, job);
    out << fitted(profile.tables().run.subject(), terminal.width) << '\n' << overview.heading << '\n';
    out << '\n';
    write_paragraph(out, "", overview.verdict, terminal);
    out << (overview.findings.empty() ? "" : "\nLook first\n");
    for (const Finding& finding : overview.findings) {
        write_paragraph(out, "* ", finding.in_full(), terminal);
    }
    for (const auto& [title, table] : {std::pair("Processes", &overview.processes), std::pair("Code", &overview.code),
                                       std::pair("Objects", &overview.objects)}) {
        if (!table->rows.empty()) {
            out << '\n' << title << '\n';
            write_text_table(out, *table, terminal);
        }
    }
    std::vector<std::string> names;
    for (const View& view : all_views()) {
        names.emplace_back(view.name);
    }
    overview.notes.push_back("More: --view " + join(names, "|"));
    write_notes(out, overview.notes, terminal);
}

} // namespace memsample
