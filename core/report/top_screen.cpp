#include "report/top_screen.hpp"

#include "report/breakdown_views.hpp"
#include "report/common_columns.hpp"
#include "support/clock_time.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// With its shares, and only these other columns.
template <class... Roles> Table cut_to(Table table, std::size_t rows, Roles... roles) {
    table.rows.resize(std::min(table.rows.size(), rows));
    table.show_only(
        {ColumnRole::share, ColumnRole::share_range, ColumnRole::time_share, ColumnRole::latency, roles...});
    return table;
}

} // namespace

void draw_top(std::ostream& out, const Profile& profile, const Terminal& terminal) {
    constexpr std::size_t other_lines = 12;
    const std::size_t rows = std::max(terminal.height, other_lines + 6) / 3 - other_lines / 3;
    const Tables& tables = profile.tables();
    const Breakdown breakdown = Breakdown::of(profile, {}, {Key::object, Key::process}, {});
    std::uint64_t lost = 0;
    for (const Gap& gap : tables.gaps) {
        lost += gap.kind == GapKind::lost ? gap.records : 0;
    }
    out << fitted(fmt::format("{}  {}", format_clock_time(tables.run.wall_time + profile.duration()),
                              tables.run.subject()),
                  terminal.width)
        << '\n'
        << fitted(fmt::format("{} {} samples in {}, {} with an address, {} lost",
                              format_count(breakdown.total().samples), name_of(breakdown.streams().source),
                              format_seconds(to_seconds(profile.duration())),
                              format_count(breakdown.total().with_address), format_count(lost)),
                  terminal.width)
        << '\n';
    const std::array sections{
        std::pair("Processes",
                  cut_to(processes_report(profile, breakdown, {Key::process}).table, rows, ColumnRole::amount,
                         ColumnRole::pid, ColumnRole::command, ColumnRole::user, ColumnRole::cgroup)),
        std::pair("Objects (shares of the samples that have one)",
                  cut_to(objects_report(profile, breakdown, {Key::object, Key::command}).table, rows,
                         ColumnRole::object, ColumnRole::object_size, ColumnRole::command)),
        std::pair("Functions", cut_to(code_report(profile, breakdown, {Key::function, Key::module}).table, rows,
                                      ColumnRole::function, ColumnRole::module))};
    for (const auto& [title, table] : sections) {
        if (!table.rows.empty()) {
            out << '\n' << title << '\n';
            write_text_table(out, table, terminal);
        }
    }
}

} // namespace memsample
