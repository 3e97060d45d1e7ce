#include "report/calls_view.hpp"

#include "analysis/code_map.hpp"
#include "report/common_columns.hpp"
#include "store/sample_reader.hpp"

#include <cmath>

namespace memsample {
namespace {

/// The paths that have selected accesses; with a glob, those that lead to such a function or from it.
std::vector<std::uint32_t> wanted_paths(const std::vector<CallPath>& paths, const Functions& functions,
                                        const std::string& glob) {
    std::vector<char> is_wanted(paths.size(), glob.empty() ? 1 : 0);
    if (!glob.empty()) {
        std::map<std::uint32_t, bool> verdicts;
        for (std::size_t index = 1; index < paths.size(); ++index) {
            const auto [verdict, added] = verdicts.try_emplace(paths[index].function);
            verdict->second = added ? name_matches(glob, functions[paths[index].function].name) : verdict->second;
            is_wanted[index] = verdict->second || is_wanted[paths[index].parent] != 0 ? 1 : 0;
        }
        for (std::size_t index = paths.size(); index-- > 1;) {
            is_wanted[paths[index].parent] = std::max(is_wanted[paths[index].parent], is_wanted[index]);
        }
    }
    std::vector<std::uint32_t> wanted;
    for (std::uint32_t index = 1; index < paths.size(); ++index) {
        if (is_wanted[index] != 0 && paths[index].accesses > 0) {
            wanted.push_back(index);
        }
    }
    // A caller weighs as much as any callee, and so stays ahead of them.
    std::ranges::stable_sort(wanted, std::greater(), [&](std::uint32_t index) { return paths[index].accesses; });
    return wanted;
}

std::vector<std::uint32_t> depth_first(const std::vector<CallPath>& paths, const std::vector<std::uint32_t>& ranked) {
    std::map<std::uint32_t, std::vector<std::uint32_t>> children;
    for (const std::uint32_t index : ranked) {
        children[paths[index].parent].push_back(index);
    }
    std::vector<std::uint32_t> order;
    for (std::vector<std::uint32_t> pending(children[0].rbegin(), children[0].rend()); !pending.empty();) {
        const std::vector<std::uint32_t>& own = children[order.emplace_back(pending.back())];
        pending.pop_back();
        pending.insert(pending.end(), own.rbegin(), own.rend());
    }
    return order;
}

std::uint64_t rounded(double count) {
    return static_cast<std::uint64_t>(std::min(std::round(count), 0x1p63));
}

Table paths_table(const Profile& profile, const Functions& functions, const std::vector<CallPath>& paths,
                  const std::vector<std::uint32_t>& order) {
    constexpr std::size_t deepest_indent = 24;
    MemoryBudget budget(analysis_memory(profile.session()));
    MemoryBudget::Account account(&budget);
    std::vector<std::string> chain;
    return Table::of(order, [&](Table& table, std::uint32_t index) {
        const CallPath& path = paths[index];
        const Functions::Function& function = functions[path.function];
        const std::size_t level = std::max(path.depth, 1U) - 1;
        chain.resize(level);
        chain.push_back(level == 0 ? function.name : chain.back() + ";" + function.name);
        account.charge(kib + chain.back().size());
        const CodePlace place = place_of(profile.tables(), function.site,
                                         std::max<std::size_t>(profile.tables().frames[function.site].size(), 1) - 1);
        table.put("path", "", Style::text, chain.back());
        table.put("calls", "calls", Style::count, rounded(path.calls));
        table.put("accesses", "accesses", Style::count, rounded(path.accesses));
        table.put("share", "share", Style::share, ratio(path.accesses, paths.front().accesses));
        table.put("self_accesses", "own", Style::count, rounded(path.own_accesses));
        table.put("time_s", "time", Style::seconds, path.time * to_seconds(1));
        table.put("self_time_s", "", Style::seconds, path.own_time * to_seconds(1));
        table.put("depth", "", Style::number, std::uint64_t{level});
        table.put("function", "", Style::symbol, function.name);
        table.put("file", "", Style::path, known(place.file));
        table.put("line", "", Style::number, known(place.line));
        table.put("module", "", Style::path, known(place.module));
        table.put("", "function", Style::text,
                  fmt::format("{:{}}{}{}", "", std::min(level, deepest_indent),
                              level > deepest_indent ? fmt::format("({}) ", level) : "", short_name(function.name)));
    });
}

void explain(Report& report, const CallTree& tree, const StreamChoice& streams, const Selection& selection) {
    report.notes.push_back(
        fmt::format("{} Accesses and time include the callees'. An inlined function is part of its caller, and one "
                    "that is jumped to "
                    "counts as called. Times are those of the slowed run, estimated from a clock that is read every "
                    "few thousand accesses.",
                    streams.is_windowed()
                        ? "Counts are estimates: each representative window is weighted by what it stands for, and its "
                          "paths lack the callers from before it began."
                    : tree.tolerance() > 0 ? "Counts of calls are exact."
                                           : "Counts are exact."));
    if (tree.tolerance() > 0) {
        report.notes.push_back(
            fmt::format("Subtrees that are nearly equal were merged: no count of accesses is off by more than {}{}.",
                        format_percent(tree.tolerance()),
                        selection.time || selection.phase ? ", but for the ends of the selected time" : ""));
    }
    if (selection.address || selection.lines || !selection.object.empty() || selection.kind || selection.levels) {
        report.notes.emplace_back(
            "Only a process, thread, time, phase or function selects calls; the other conditions are ignored.");
    }
}

} // namespace

Report calls_report(const Profile& profile, const CallTree& tree, const Query& query, const Job& job) {
    const std::vector<CallPath> paths = total_paths(tree, profile, query.selection, job);
    std::vector<std::uint32_t> ranked = wanted_paths(paths, tree.functions(), query.selection.function);
    const std::size_t all = ranked.size();
    ranked.resize(std::min(all, query.top.value_or(all)));
    Report report{.title = "Calls", .table = paths_table(profile, tree.functions(), paths, depth_first(paths, ranked))};
    const std::string obstacle = why_no_calls(profile);
    const StreamChoice streams =
        obstacle.empty() ? fittest_streams(profile, {.source = Source::trace}) : StreamChoice{};
    report.facts.put("source", "", Style::text, known(obstacle.empty() ? name_of(streams.source) : ""));
    report.facts.put("reduction", "", Style::text, name_of(streams.reduction));
    report.facts.put("tolerance", "", Style::share, tree.tolerance());
    report.facts.put("traced_calls", "calls traced", Style::count, known(tree.calls()));
    report.facts.put("nodes", "different subtrees", Style::count, known(tree.graph().size()));
    report.facts.put("tree_bytes", "memory", Style::bytes, known(tree.bytes()));
    if (ranked.empty()) {
        report.notes.push_back(!obstacle.empty() ? obstacle : "No traced call matches the selection.");
        return report;
    }
    explain(report, tree, streams, query.selection);
    if (ranked.size() < all) {
        report.notes.push_back(
            fmt::format("These are the heaviest {} of {} paths.", format_count(ranked.size()), format_count(all)));
    }
    return report;
}

Report calls_view(const Profile& profile, const Query& query, const Job& job) {
    const std::vector<char> threads = selected_threads(profile.tables(), query.selection);
    const auto wants_thread = [&](Id thread) { return threads[thread < threads.size() ? thread : 0] != 0; };
    return calls_report(profile, CallTree(profile, query.tolerance, wants_thread, job), query, job);
}

} // namespace memsample
