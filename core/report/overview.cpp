#include "report/overview.hpp"

#include "advice/blind_spots.hpp"
#include "advice/diagnosis.hpp"
#include "report/agreement_words.hpp"
#include "report/breakdown_views.hpp"
#include "report/common_columns.hpp"
#include "report/summary_view.hpp"
#include "report/touched_columns.hpp"
#include "report/verdict_words.hpp"

#include <algorithm>
#include <ostream>

namespace memsample {
namespace {

template <class Kind> bool is_a(const Finding& finding) {
    return std::holds_alternative<Kind>(finding.what);
}

std::string speedup_note(const Tables& tables) {
    return fmt::format("Each speed-up is of the whole run, if that finding alone is mended, and they don't add up. The "
                       "costs of misses are {}.",
                       tables.calibration
                           ? "those that `memsample calibrate` measured"
                           : "typical ones; `memsample calibrate` measures this machine's, for later recordings");
}

/// Like `600 timer samples`. Those of loads and of stores are counted apart.
std::string samples_text(const CodeMeasure& measure) {
    const Tally& total = measure.total();
    const std::string source = name_of(measure.streams().source);
    if (!measure.streams().weighing.is_by_kind()) {
        return fmt::format("{} {} samples", format_count(total.samples), source);
    }
    if (total.stores == 0 || total.stores == total.samples) {
        return fmt::format("{} {} samples of {}", format_count(total.samples), source,
                           total.stores == 0 ? "loads" : "stores");
    }
    return fmt::format("{} {} samples of loads and {} of stores", format_count(total.samples - total.stores), source,
                       format_count(total.stores));
}

std::string overview_heading(const Evidence& evidence) {
    const Profile& profile = evidence.profile();
    const CodeMeasure& main = evidence.main();
    std::string heading = format_seconds(to_seconds(profile.duration())) + " elapsed";
    if (const auto& ending = profile.tables().ending; ending && ending->has_usage) {
        heading += fmt::format(", {} user, {} system", format_seconds(to_seconds(ending->user_time)),
                               format_seconds(to_seconds(ending->system_time)));
    }
    if (main.streams().traits.is_windowed) {
        return fmt::format("{}; {} accesses kept, which stand for about {}", heading,
                           format_count(main.total().samples),
                           format_count(static_cast<std::uint64_t>(main.total().weight)));
    }
    if (main.streams().traits.is_trace) {
        return fmt::format("{}; {} accesses traced", heading, format_count(main.total().samples));
    }
    heading += fmt::format("; {}, {} with an address", samples_text(main), format_count(main.total().with_address));
    // The counts of hardware samples have the stores in them already.
    const CodeMeasure* const other = &main == evidence.time() ? evidence.stores() : evidence.time();
    return other != nullptr ? heading + "; " + samples_text(*other) : heading;
}

/// Puts what the samples missed first, unless it leaves the other findings as they are, and keeps five in all. Returns
/// what was missed and found no room.
std::vector<Finding> rank_findings(std::vector<Finding>& findings, const std::vector<Finding>& missed) {
    constexpr std::size_t most = 5;
    constexpr std::size_t kept_for_the_program = 2;
    const std::size_t room_in_front = most - std::min(findings.size(), kept_for_the_program);
    std::vector<Finding> in_front;
    std::vector<Finding> behind;
    for (const Finding& finding : missed) {
        const auto* const lost = std::get_if<finding::LostRecords>(&finding.what);
        const bool is_minor = (lost != nullptr && lost->is_minor) || is_a<finding::KernelTime>(finding) ||
                              is_a<finding::UnnamedCode>(finding);
        (is_minor || in_front.size() == room_in_front ? behind : in_front).push_back(finding);
    }
    findings.insert(findings.begin(), in_front.begin(), in_front.end());
    findings.resize(std::min(findings.size(), most));
    std::vector<Finding> left_out;
    for (const Finding& finding : behind) {
        (findings.size() < most ? findings : left_out).push_back(finding);
    }
    return left_out;
}

/// The first `rows` groups that have weight. A program may spend its time where its loads don't wait, and a loop that
/// its stores hold up makes few of them, so up to two groups that stand out in those ways follow.
std::vector<Group> leading_groups(const Breakdown& breakdown, std::vector<Group> groups, std::size_t rows) {
    constexpr double stands_out = 0.1;
    constexpr std::size_t most_added = 2;
    constexpr double least_of_first = 0.01;
    const bool is_of_stores = breakdown.streams().weighing.kind == AccessKind::store;
    const auto other_share = [&](const Group& group) {
        return is_of_stores ? share_of(group.tally.l1_miss_amount, breakdown.total().l1_miss_amount).low
                            : share_of(group.time, breakdown.total_time()).low;
    };
    auto end = groups.begin() + static_cast<std::ptrdiff_t>(std::min(rows, groups.size()));
    end = std::find_if(groups.begin(), end, [&](const Group& group) {
        return group.tally.weight == 0 || (!breakdown.streams().weighing.is_by_kind() &&
                                           group.tally.weight < least_of_first * groups.front().tally.weight);
    });
    std::ranges::stable_sort(end, groups.end(), std::greater(), other_share);
    for (std::size_t added = 0; added < most_added && end != groups.end() && other_share(*end) >= stands_out; ++added) {
        ++end;
    }
    groups.erase(end, groups.end());
    return groups;
}

/// The report's table with only its main columns shown.
Table main_columns(Table table, const StreamChoice& streams) {
    table.hide({ColumnRole::detail, ColumnRole::cgroup});
    if (streams.weighing.by_latency) {
        table.hide({ColumnRole::amount});
    }
    return table;
}

void add_tables(Overview& overview, const Evidence& evidence, bool with_processes, std::size_t rows) {
    const Profile& profile = evidence.profile();
    const Breakdown& main = evidence.main().breakdown();
    const auto table_of = [&](Report report) {
        std::ranges::copy_if(report.notes, std::back_inserter(overview.method_notes), [&](const std::string& note) {
            return std::ranges::count(overview.method_notes, note) == 0;
        });
        return main_columns(std::move(report.table), main.streams());
    };
    // A session of an earlier release knows no loops.
    overview.is_by_loop = profile.tables().loop_shapes.size() > 1 && !main.streams().weighing.is_by_kind();
    overview.has_exact_shares = main.streams().traits.is_complete;
    const std::vector keys{overview.is_by_loop ? Key::loop : Key::line};
    overview.code = table_of(code_report(profile, main, keys, leading_groups(main, main.groups(keys, false), rows)));
    overview.objects = table_of(objects_report(
        profile, main, {Key::object}, leading_groups(main, main.groups({Key::object}, true), rows), main.total()));
    if (with_processes) {
        overview.processes = table_of(processes_report(profile, main, {Key::process}));
        overview.processes.rows.resize(std::min(overview.processes.rows.size(), rows));
    }
    if (evidence.stores() != nullptr && evidence.stores() != &evidence.main()) {
        const Breakdown& stores = evidence.stores()->breakdown();
        const std::vector<Group> groups = leading_groups(stores, stores.groups({Key::line}, false), rows);
        overview.stores = main_columns(code_report(profile, stores, {Key::line}, groups).table, stores.streams());
    }
}

/// All that an overview needs of the rows.
struct OverviewSums {
    Summary summary;
    Evidence evidence;
    std::optional<Ranks> ranks;
};

OverviewSums scan_for_overview(const Profile& profile, const Query& query, const std::vector<Key>& keys,
                               const Job& job) {
    // Where threads contend for lines, a second scan finds who uses those.
    const double for_the_scan = profile.tables().threads.size() > 2 ? 0.8 : 1;
    Scan scan(profile);
    const Planned<Summary> summary = plan_summary(scan, query.selection, job);
    const Planned<Evidence> evidence =
        Evidence::plan(scan, query.selection, keys, query.cache, job.part(for_the_scan, 1));
    const Planned<Ranks> ranks =
        ranks_in(profile.tables()).size() > 2 ? plan_ranks(scan, query.selection, job) : Planned<Ranks>();
    scan.run(job.part(0, for_the_scan));
    return {summary(), evidence(), ranks ? std::optional(ranks()) : std::nullopt};
}

} // namespace

Overview make_overview(const Profile& profile, const Query& query, const Job& job) {
    constexpr std::size_t default_rows = 4;
    const bool is_of_many = !profile.tables().run.target.empty() && profile.tables().processes.size() > 2;
    const auto [summary, evidence, ranks] = scan_for_overview(
        profile, query, is_of_many ? std::vector{Key::object, Key::process} : std::vector{Key::object}, job);
    auto [verdict, findings, wants_bursts] = diagnose(evidence, job.quiet());
    if (const auto outliers = ranks ? find_outlier_ranks(*ranks) : std::nullopt) {
        findings.insert(findings.begin(), *outliers);
    }
    std::vector<Finding> missed = blind_spots(profile, summary);
    if (std::ranges::any_of(findings, is_a<finding::PageFaults>)) {
        std::erase_if(missed, is_a<finding::KernelTime>);
    }
    const CodeMeasure& time = evidence.time() != nullptr ? *evidence.time() : evidence.main();
    std::ranges::move(unnamed_code_findings(profile.tables(), time), std::back_inserter(missed));
    const std::vector<Finding> left_out = rank_findings(findings, missed);

    Overview overview{overview_heading(evidence),
                      fmt::format("Memory-bound: {}. {}", name_of(verdict.is_memory_bound), grounds_text(verdict))};
    for (const Finding& finding : findings) {
        overview.findings.push_back(put_in_words(profile, finding));
    }
    overview.summary = summary_report(profile, query.selection, summary, verdict, overview.findings);
    overview.summary.title = overview.verdict;
    overview.notes = recorder_notes(profile.tables());
    if (!profile.tables().agreed_windows.empty()) {
        note_stand_ins(overview.notes, fittest_streams(profile, query.selection));
    }
    for (const Finding& finding : left_out) {
        overview.summary.notes.push_back(overview.notes.emplace_back(put_in_words(profile, finding).in_full()));
    }
    if (const std::vector<WatchedObject> watched = working_set_of(profile, query.selection); !watched.empty()) {
        overview.summary.notes.push_back(
            overview.notes.emplace_back(working_set_text(watched) + " See --view mappings."));
    }
    if (wants_bursts && !profile.tables().run.imported && profile.tables().run.target.empty()) {
        overview.summary.notes.push_back(
            overview.notes.emplace_back("Some misses are guessed from sizes alone; `record --reuse` would tell more."));
    }
    if (std::ranges::any_of(findings, [](const Finding& one) { return one.speedup.has_value(); })) {
        overview.method_notes.push_back(speedup_note(profile.tables()));
    }
    if (evidence.main().total().samples > 0 || evidence.main().breakdown().total_time().sum > 0) {
        add_tables(overview, evidence, is_of_many,
                   query.top.value_or(default_rows - (is_of_many || evidence.stores() != nullptr ? 1 : 0)));
    } else if (std::ranges::none_of(findings, is_a<finding::NoSamples>)) {
        overview.notes.push_back(no_samples_note(profile, query.selection));
    }
    return overview;
}

Report summary_view(const Profile& profile, const Query& query, const Job& job) {
    return make_overview(profile, query, job).summary;
}

} // namespace memsample
