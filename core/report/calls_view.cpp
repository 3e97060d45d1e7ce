#include "report/calls_view.hpp"

#include "profile/code_map.hpp"
#include "profile/thread_histories.hpp"
#include "report/agreement_words.hpp"
#include "report/common_columns.hpp"

#include <cmath>
#include <numeric>

namespace memsample {
namespace {

template <class Node>
std::vector<std::uint32_t> depth_first(const std::vector<Node>& paths, const std::vector<std::uint32_t>& ranked) {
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

/// For people, with the depth as spaces in front.
void put_indented(Table& table, std::size_t level, const std::string& name) {
    constexpr std::size_t deepest_indent = 24;
    table.put("", "function", Style::text,
              fmt::format("{:{}}{}{}", "", std::min(level, deepest_indent),
                          level > deepest_indent ? fmt::format("({}) ", level) : "", short_name(name)),
              ColumnRole::function);
}

void put_function(Table& table, std::size_t level, const std::string& name, const CodePlace& place) {
    table.put("depth", "", Style::number, std::uint64_t{level});
    table.put("function", "", Style::symbol, name);
    table.put("file", "", Style::path, known(place.file));
    table.put("line", "", Style::number, known(place.line));
    table.put("module", "", Style::path, known(place.module));
}

Table paths_table(const Profile& profile, const Functions& functions, const std::vector<CallPath>& paths,
                  const std::vector<std::uint32_t>& order) {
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
        table.subject().set_code(place);
        table.subject().function = function.name;
        table.subject().site = function.site;
        table.subject().in_tree = {level, ratio(path.accesses, paths.front().accesses)};
        table.put("path", "", Style::text, chain.back());
        table.put("calls", "calls", Style::count, rounded(path.calls));
        table.put("accesses", "accesses", Style::count, rounded(path.accesses));
        table.put("share", "share", Style::share, table.subject().in_tree.share, ColumnRole::share);
        table.put("self_accesses", "own", Style::count, rounded(path.own_accesses));
        table.put("time_s", "time", Style::seconds, path.time * to_seconds(1));
        table.put("self_time_s", "", Style::seconds, path.own_time * to_seconds(1));
        put_function(table, level, function.name, place);
        put_indented(table, level, function.name);
    });
}

std::string why_no_calls(const Tables& tables) {
    if (has_call_tree(tables)) {
        return "";
    }
    if (const Stream* const trace = first_stream_that(tables.streams, &StreamTraits::is_trace)) {
        return fmt::format("The call tree needs every call and return, and only a part was traced ({}).",
                           trace->filter);
    }
    return "The call tree needs call chains, from `record -g`, or a trace, from `record --trace`.";
}

const char* exactness_of(const CallTree& tree, const StreamChoice& streams) {
    if (streams.traits.is_windowed) {
        return "Counts are estimates: each representative window is weighted by what it stands for, and its paths lack "
               "the "
               "callers from before it began.";
    }
    return tree.tolerance() > 0 ? "Counts of calls are exact." : "Counts are exact.";
}

void explain(Report& report, const CallTree& tree, const StreamChoice& streams, const Selection& selection) {
    report.notes.push_back(
        fmt::format("{} Accesses and time include the callees'. An inlined function is part of its caller, and one "
                    "that is jumped to "
                    "counts as called. Times are those of the slowed run, estimated from a clock that is read every "
                    "few thousand accesses.",
                    exactness_of(tree, streams)));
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
    const std::string obstacle = why_no_calls(profile.tables());
    StreamChoice streams = obstacle.empty() ? streams_that(profile, &StreamTraits::is_trace) : StreamChoice{};
    streams.stand_ins = StandIns(profile.tables(), query.selection);
    if (obstacle.empty()) {
        note_stand_ins(report.notes, streams);
    }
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

Report function_tree_report(const Profile& profile, const FunctionTree& tree, const StreamChoice& streams,
                            std::size_t most_rows) {
    // A parent weighs at least as much as its children, and comes before them.
    std::vector<std::uint32_t> ranked(tree.size() - 1);
    std::iota(ranked.begin(), ranked.end(), 1);
    std::ranges::stable_sort(ranked, std::greater(), [&](std::uint32_t node) { return tree[node].all.sum; });
    ranked.resize(std::min(ranked.size(), most_rows));

    MemoryBudget budget(analysis_memory(profile.session()));
    MemoryBudget::Account account(&budget);
    std::vector<std::string> chain;
    Report report{.title = "Calls"};
    report.table = Table::of(depth_first(tree, ranked), [&](Table& table, std::uint32_t index) {
        const FunctionNode& node = tree[index];
        const std::size_t level = std::max(node.depth, 1U) - 1;
        chain.resize(level);
        chain.push_back(level == 0 ? node.name : chain.back() + ";" + node.name);
        account.charge(kib + chain.back().size());
        table.subject().set_code(node.place);
        table.subject().site = node.site;
        table.subject().in_tree = {level, ratio(node.all.sum, tree.front().all.sum)};
        table.put("path", "", Style::text, chain.back());
        for (const char* const only_of_traces : {"calls", "accesses", "self_accesses", "time_s", "self_time_s"}) {
            table.put(only_of_traces, "", Style::count, Cell());
        }
        put_share(table, node.tally(), tree.front().tally(), streams);
        table.put("self_share", "own share", Style::share,
                  known_if(node.own.sum > 0, ratio(node.own.sum, tree.front().all.sum)));
        put_function(table, level, node.name, node.place);
        put_indented(table, level, node.name);
    });
    describe_streams(report, profile, streams);
    if (ranked.size() + 1 < tree.size()) {
        report.notes.push_back(fmt::format("These are the heaviest {} of {} paths.", format_count(ranked.size()),
                                           format_count(tree.size() - 1)));
    }
    return report;
}

Report calls_view(const Profile& profile, const Query& query, const Job& job) {
    if (has_call_tree(profile.tables()) || !has_call_chains(profile, job.quiet())) {
        return calls_report(profile, CallTree(profile, query.tolerance, query.selection, job), query, job.quiet());
    }
    const StreamChoice streams = fittest_streams(profile, query.selection, Purpose::waits);
    const FunctionTree tree = tree_of_stacks(profile, tally_stacks(profile, query.selection, streams, job),
                                             TreeDirection::top_down, job.quiet());
    Report report = function_tree_report(profile, tree, streams, query.top.value_or(SIZE_MAX));
    if (tree.size() == 1) {
        report.notes = {no_samples_note(profile, query.selection)};
    }
    return report;
}

} // namespace memsample
