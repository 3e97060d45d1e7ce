#include "compare/diff_report.hpp"

#include "analysis/phases/phases.hpp"
#include "store/join/missing_files.hpp"

#include <algorithm>

namespace memsample {
namespace {

std::string change_text(double change) {
    return change >= 9 ? fmt::format("{:.0f}x", change + 1) : fmt::format("{:+.1f}%", 100 * change);
}

std::string amount_text(double amount, CostUnit unit) {
    if (unit == CostUnit::seconds) {
        return format_seconds(amount);
    }
    if (unit == CostUnit::ratio) {
        return format_percent(amount);
    }
    const auto whole = static_cast<std::uint64_t>(std::min(std::round(amount), 0x1p63));
    return unit == CostUnit::bytes ? format_size(whole) : format_count(whole);
}

const char* direction_of(const CostChange& change) {
    return change.after < change.before ? "better" : "worse";
}

void put_change(Table& table, const CostChange& change, CostUnit unit) {
    const bool is_new = change.before == 0;
    const bool has_range = !is_new && change.is_bounded();
    const double value = ratio(change.after, change.before) - 1;
    table.put("before", "", Style::number, change.before);
    table.put("after", "", Style::number, change.after);
    table.put("", "before", Style::amount, amount_text(change.before, unit));
    table.put("", "after", Style::amount, amount_text(change.after, unit));
    table.put("difference", "", Style::number, change.after - change.before);
    table.put("change", "", Style::number, known_if(!is_new, value));
    table.put("change_low", "", Style::number, known_if(has_range, change.low));
    table.put("change_high", "", Style::number, known_if(has_range, change.high));
    const char* const if_new = change.after > 0 ? "new" : "";
    table.put("", "change", Style::amount, is_new ? if_new : change_text(value));
    table.put("", "95% range", Style::amount,
              known(has_range ? change_text(change.low) + " to " + change_text(change.high) : ""));
    table.put("significant", "", Style::text, change.is_significant);
    const char* const otherwise = change.is_replacement ? "replacement" : "";
    table.put("replacement", "", Style::text, change.is_replacement);
    table.put("", "verdict", Style::text, known(change.is_significant ? direction_of(change) : otherwise));
}

std::string total_text(const Diff& diff) {
    const CostChange& total = diff.total;
    if (!total.is_bounded()) {
        return fmt::format("{}: {} before and {} after, which can't be judged, since a run lacks an unknown part.",
                           diff.method, amount_text(total.before, diff.unit), amount_text(total.after, diff.unit));
    }
    return fmt::format("{}: {} before and {} after{}, which is {}.", diff.method, amount_text(total.before, diff.unit),
                       amount_text(total.after, diff.unit),
                       total.before > 0 ? fmt::format(", {} ({} to {})", change_text(total.after / total.before - 1),
                                                      change_text(total.low), change_text(total.high))
                                        : "",
                       total.is_significant ? direction_of(total) : "not significant");
}

using RunsOfSides = std::array<std::vector<std::vector<RunFile>>, 2>;
using CostsOfSides = std::array<std::vector<RunCosts>, 2>;

/// None if the metric is only a default, and that is a wait which some run lacks or measured with other hardware.
std::optional<CostsOfSides> measure_sides(const RunsOfSides& sides, CostQuestion& question, bool may_choose_metric,
                                          const RunOpener& open, const Job& job) {
    constexpr double for_opening = 0.05;
    const std::size_t runs = sides.front().size() + sides.back().size();
    std::size_t runs_done = 0;
    CostsOfSides costs;
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const std::vector<RunFile>& files : sides.at(side)) {
            const Job run_job = job.part(ratio(runs_done, runs), ratio(runs_done + 1, runs));
            ++runs_done;
            const std::shared_ptr<const Profile> profile = open(files, run_job.part(0, for_opening));
            try {
                settle_question(question, *profile);
                const bool may_give_up = may_choose_metric && question.metric == Metric::wait;
                if (may_give_up && !streams_of_wait(*profile, question.selection)) {
                    return std::nullopt;
                }
                CostQuestion own = question;
                const Job measuring = resolve_selection(own.selection, *profile, run_job.part(for_opening, 1));
                const RunCosts& run =
                    costs.at(side).emplace_back(measure_run(*profile, name_of_run(files), own, measuring));
                if (may_give_up && run.method != costs.front().front().method) {
                    return std::nullopt;
                }
            } catch (const Error& error) {
                throw Error("{}: {}", name_of_run(files), error.what());
            }
        }
    }
    return costs;
}

/// Whether the user has named the same single piece of every run: one rank's file, or one file of each rotation.
bool names_like_pieces(const RunsOfSides& sides, const std::vector<std::filesystem::path>& paths) {
    const Run& first = sides.front().front().front().run;
    const auto is_like_piece = [&](const std::vector<RunFile>& files) {
        const RunFile& file = files.front();
        return files.size() == 1 && std::ranges::count(paths, file.path) > 0 &&
               file.run.rank_plus_one == first.rank_plus_one && (file.run.sequence != 0) == (first.sequence != 0);
    };
    return std::ranges::all_of(sides, [&](const auto& runs) { return std::ranges::all_of(runs, is_like_piece); });
}

void note_missing_files(const RunsOfSides& sides, const Selection& selection, CostsOfSides& costs) {
    WantedRanks wanted{selection.ranks};
    for (const auto& runs : sides) {
        for (const std::vector<RunFile>& files : runs) {
            wanted.count = std::max(wanted.count, count_ranks(files));
        }
    }
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (std::size_t index = 0; index < sides.at(side).size(); ++index) {
            RunCosts& run = costs.at(side).at(index);
            for (std::string& warning : missing_file_warnings(sides.at(side)[index], wanted)) {
                run.lost = unknown_cost;
                run.warnings.push_back(std::move(warning));
            }
        }
    }
}

} // namespace

void ask_for_view(CostQuestion& question, std::string_view view) {
    const std::map<std::string, std::vector<CostKind>> kinds{
        {"summary", CostQuestion().kinds}, {"objects", {CostKind::object}}, {"code", {CostKind::function}},
        {"fields", {CostKind::field}},     {"reuse", {CostKind::cache}},    {"heap", {CostKind::object}}};
    const auto found = kinds.find(lower_case(trim(view)));
    if (found == kinds.end()) {
        throw Error("'{}' is not one of: summary, objects, code, fields, reuse, heap", view);
    }
    question.kinds = found->second;
    question.metric = found->first == "heap" ? Metric::peak_heap : question.metric;
}

std::vector<std::vector<RunFile>> runs_in(const std::vector<std::filesystem::path>& paths, const Job& job) {
    std::vector<std::filesystem::path> files;
    for (const std::filesystem::path& path : paths) {
        std::error_code ignored;
        const auto found = std::filesystem::is_directory(path, ignored) ? sessions_in(path) : std::vector{path};
        if (found.empty()) {
            throw Error("there is no session in {}", path.string());
        }
        files.insert(files.end(), found.begin(), found.end());
    }
    std::vector<RunFile> described = read_run_files(files, job);
    std::vector<std::vector<RunFile>> runs = group_by_run(described);
    // One may be a perf.data. Opening any other tells what is wrong with it.
    for (RunFile& file : described) {
        if (!file.failure.empty()) {
            runs.push_back({std::move(file)});
        }
    }
    return runs;
}

Diff diff_sessions(const std::vector<std::filesystem::path>& before, const std::vector<std::filesystem::path>& after,
                   CostQuestion question, const DiffSettings& settings, const RunOpener& open, const Job& job) {
    const bool may_choose_metric = !question.metric;
    const std::array sides{runs_in(before, job), runs_in(after, job)};
    double reached = 0;
    const Job first_try{job.stop, [&](double fraction) {
                            reached = fraction;
                            if (job.on_progress) {
                                job.on_progress(fraction);
                            }
                        }};
    auto costs = measure_sides(sides, question, may_choose_metric, open, first_try);
    if (!costs) {
        // Time is the measure that the runs of all machines have in common.
        question.metric = Metric::time;
        costs = measure_sides(sides, question, false, open, job.part(reached, 1));
    }
    std::vector<std::filesystem::path> paths = before;
    paths.insert(paths.end(), after.begin(), after.end());
    if (!names_like_pieces(sides, paths)) {
        note_missing_files(sides, question.selection, *costs);
    }
    return diff_runs(std::move(costs->front()), std::move(costs->back()), settings);
}

std::string diff_sentence(const Diff& diff, const std::string& before, const std::string& after) {
    const CostChange& total = diff.total;
    const std::string amounts = fmt::format("{} goes from {} to {}", diff.method, amount_text(total.before, diff.unit),
                                            amount_text(total.after, diff.unit));
    if (!total.is_bounded()) {
        return fmt::format("{} can't be judged against the baseline {}, since a run lacks an unknown part: {}.", after,
                           before, amounts);
    }
    const std::string change =
        total.before > 0 ? fmt::format(", {} (95% range {} to {})", change_text(total.after / total.before - 1),
                                       change_text(total.low), change_text(total.high))
                         : "";
    if (total.is_significant) {
        return fmt::format("{} is {} than the baseline {}: {}{}.", after, direction_of(total), before, amounts, change);
    }
    return fmt::format("{} between {} and the baseline {}: {}{}.",
                       total.low > 0 || total.high < 0 ? "There is too small a change to count"
                                                       : "Noise hides any change",
                       after, before, amounts, change);
}

Report diff_report(const Diff& diff) {
    const bool has_kinds = std::ranges::any_of(
        diff.rows, [&](const CostChange& row) { return row.key.kind != diff.rows.front().key.kind; });
    Report report{.view = "diff", .title = total_text(diff)};
    for (const std::vector<std::string>* const notes : {&diff.warnings, &diff.losses, &diff.notes}) {
        report.notes.insert(report.notes.end(), notes->begin(), notes->end());
    }
    if (diff.allows_for_losses && diff.total.is_bounded()) {
        report.notes.emplace_back("The ranges allow for what the runs lack.");
    }
    report.title.front() = static_cast<char>(std::toupper(report.title.front()));
    report.table = Table::of(diff.rows, [&](Table& table, const CostChange& row) {
        const bool is_cache = row.key.kind == CostKind::cache;
        put_change(table, row, is_cache ? CostUnit::ratio : diff.unit);
        table.put("kind", has_kinds ? "kind" : "", Style::text, name_of(row.key.kind));
        table.put("name", "name", Style::text, row.label);
        table.put("cache_bytes", "", Style::bytes, known_if(is_cache, row.key.number));
    });
    report.facts.put("method", "", Style::text, diff.method);
    report.facts.put("unit", "", Style::text, name_of(diff.unit));
    report.facts.put("runs_before", "", Style::count, std::uint64_t{diff.runs_before});
    report.facts.put("runs_after", "", Style::count, std::uint64_t{diff.runs_after});
    put_change(report.facts, diff.total, diff.unit);
    for (TableColumn& column : report.facts.columns) {
        column.heading.clear();
    }
    report.notes.push_back(fmt::format(
        "{} Ranges hold for all rows together. A significant change is also at least {}, and 1% of the total.",
        diff.runs_before + diff.runs_after == 2
            ? fmt::format("With one run a side, runs are taken to differ by {} (--noise); name folders of several to "
                          "measure that.",
                          format_percent(diff.run_noise))
            : fmt::format("These are the means of {} and {} runs.", diff.runs_before, diff.runs_after),
        format_percent(diff.least_change)));
    return report;
}

} // namespace memsample
