#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_input.hpp"
#include "cli/session_options.hpp"
#include "compare/diff_report.hpp"

#include <iostream>

namespace memsample {
namespace {

std::vector<std::filesystem::path> side_from(const std::string& operand) {
    std::error_code ignored;
    const std::vector<std::string> names =
        std::filesystem::exists(operand, ignored) ? std::vector{operand} : split(operand, ',');
    return {names.begin(), names.end()};
}

std::string_view why_inconclusive(const Diff& diff) {
    if (!diff.total.is_bounded()) {
        return "a run lacks an unknown part of its cost, as the warnings say; record it again";
    }
    if (diff.total.before == 0 && diff.total.after == 0) {
        return "neither side has any cost; check the selection";
    }
    return diff.allows_for_losses
               ? "the noise and what the runs lack are too large for this limit; record them again, or add runs"
               : "the noise is too large for this limit; add runs, or compare --metric misses of traces";
}

} // namespace

int diff_command(Arguments arguments) {
    constexpr int regression_status = 3;
    constexpr int inconclusive_status = 4;
    constexpr std::size_t default_text_rows = 20;
    Options options(
        "diff BEFORE AFTER [OPTION...]",
        "Compares what two versions of a program cost, by name, and marks the changes that are beyond noise. Each "
        "side is a session, a folder with several runs, or a list of those with commas between them.",
        "  memsample diff old.msample new.msample\n"
        "  memsample diff before/ after/ --view fields\n"
        "  memsample diff main.msample branch.msample --metric misses --cache 1M --fail-above 2\n");
    CostQuestion question;
    DiffSettings settings;
    Format format = Format::text;
    std::optional<std::size_t> top;
    std::optional<double> limit;
    options.add(0, "view", "VIEW",
                "objects, code (by function), fields, reuse or heap. Default: objects and functions.",
                [&](const std::string& text) { ask_for_view(question, text); });
    options.add(0, "metric", "METRIC",
                "time, wait, misses or peak-heap. Default: misses for traces, the wait of loads where PEBS or IBS "
                "timed them in every run, and else time.",
                [&](const std::string& text) { question.metric = parse_enum<Metric>(text); });
    add_cache_option(options,
                     "Count the misses of this cache. WAYS is a number, or full. Default: 8 ways, and the size of the "
                     "largest cache of BEFORE's machine.",
                     question.cache);
    options.add(0, "fail-above", "PERCENT",
                "Exit 3 if the total has surely grown by more than this, 4 if noise or missing data leave that open, "
                "and else 0. An error exits 1.",
                [&](const std::string& text) { limit = parse_percent(text); });
    options.add(0, "noise", "PERCENT",
                "How much identical runs usually differ, as a standard deviation (for time, 16).",
                [&](const std::string& text) { settings.run_noise = parse_percent(text); });
    options.add(0, "min-change", "PERCENT", "No smaller change is significant (5).",
                [&](const std::string& text) { settings.least_change = parse_percent(text); });
    options.add(0, "format", "FORMAT", "text, json or csv.",
                [&](const std::string& text) { format = parse_enum<Format>(text); });
    options.add(0, "top", "N",
                "At most N rows; 0 for all. Default: all, but in text 20, and none that is small and only noise.",
                [&](const std::string& text) { top = parse_whole(text, 0, UINT32_MAX); });
    add_selection_options(options, question.selection);
    const std::vector<std::string> sides = options.parse(arguments);
    if (sides.size() != 2) {
        throw UsageError("name two sides; for several runs on each, name folders, or lists with commas");
    }

    Progress progress("memsample: comparing");
    const Job job = progress.job();
    SessionInput input(progress);
    Diff diff = diff_sessions(
        side_from(sides[0]), side_from(sides[1]), question, settings,
        [&](const std::vector<RunFile>& files, const Job& opening) { return input.open(files, opening); }, job);
    input.warn(diff.warnings);
    progress.clear();
    if (format == Format::text && !top) {
        fold_noise(diff);
    }
    Report report = diff_report(diff);
    if (const std::size_t rows = top.value_or(format == Format::text ? default_text_rows : 0); rows != 0) {
        keep_top_rows(report, rows);
    }
    const Gate gate = limit ? judge(diff, *limit) : Gate::passed;
    report.facts.put("gate", "", Style::text, known(limit ? name_of(gate) : ""));
    write_report(std::cout, report, format, stdout_terminal());
    if (gate == Gate::regression) {
        say(fmt::format("regression: the total has grown by more than {}", format_percent(limit.value_or(0))));
        return regression_status;
    }
    if (gate == Gate::inconclusive) {
        say(fmt::format("inconclusive: {}", why_inconclusive(diff)));
        return inconclusive_status;
    }
    return 0;
}

} // namespace memsample
