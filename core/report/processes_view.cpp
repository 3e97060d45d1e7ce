#include "profile/code_map.hpp"
#include "report/breakdown_views.hpp"
#include "report/common_columns.hpp"
#include "report/object_columns.hpp"
#include "report/views.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

using Owner = std::tuple<Id, std::string, std::string, std::string, std::uint32_t>;

/// Equal for the groups that agree in the keys.
Owner owner_of(const Tables& tables, const Group& group, const std::vector<Key>& keys) {
    const Process& process = tables.processes[tables.threads[group.thread].process];
    const auto has = [&](Key key) { return std::ranges::count(keys, key) > 0; };
    return {has(Key::process) ? process.id : 0, has(Key::command) ? process.command : "",
            has(Key::user) ? process.user : "", has(Key::cgroup) ? process.cgroup : "",
            has(Key::rank) ? process.rank_plus_one : 0};
}

std::vector<Key> with_key(std::vector<Key> keys, Key more) {
    keys.push_back(more);
    return keys;
}

} // namespace

Report processes_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys) {
    const Tables& tables = profile.tables();
    std::map<Owner, std::string> top_functions;
    for (const Group& group : breakdown.groups(with_key(keys, Key::function), false)) {
        top_functions.try_emplace(owner_of(tables, group, keys), place_of(tables, group.site).label());
    }
    std::map<Owner, std::uint64_t> members;
    for (const Group& group : breakdown.groups({Key::process}, false)) {
        ++members[owner_of(tables, group, keys)];
    }
    Report report{.title = "Processes"};
    report.table = Table::of(breakdown.groups(keys, false), [&](Table& table, const Group& group) {
        const Owner owner = owner_of(tables, group, keys);
        put_share(table, group.tally, breakdown.total(), breakdown.streams());
        show_time_share(table, group.time, breakdown.total_time());
        put_outcomes(table, group.tally, breakdown.total());
        put_process(table, tables, group.thread, keys);
        table.put("processes", std::ranges::count(keys, Key::process) > 0 ? "" : "processes", Style::count,
                  members[owner]);
        table.put("top_function", "top function", Style::symbol, known(top_functions[owner]));
        put_object_name(table, "top_object", "top object", profile.objects()[group.object]);
        table.put("with_address", "", Style::count, group.tally.with_address);
        table.put("loads", "", Style::count, group.tally.loads);
        table.put("stores", "", Style::count, group.tally.stores);
        put_time_and_amounts(table, group.tally, group.time, breakdown.total_time(), breakdown.streams());
    });
    describe_streams(report, profile, breakdown.streams());
    return report;
}

Report processes_view(const Profile& profile, const Query& query, const Job& job) {
    const std::vector<Key> keys = query.by.empty() ? std::vector{Key::process} : query.by;
    if (!std::ranges::all_of(keys, is_of_process)) {
        throw Error("the processes view is by process, command, user, cgroup or rank; for the other keys, add one of "
                    "those to the code or objects view");
    }
    const Breakdown breakdown = Breakdown::of(profile, query.selection, keys, job);
    Report report = processes_report(profile, breakdown, keys);
    report.notes.push_back(breakdown.total().samples == 0
                               ? no_samples_note(profile, query.selection)
                               : "Any view takes --pid, --command, --user, --cgroup or --rank; try --view heatmap.");
    return report;
}

} // namespace memsample
