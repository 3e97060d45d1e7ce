#include "report/top_screen.hpp"

#include "report/breakdown_views.hpp"
#include "report/common_columns.hpp"
#include "support/clock_time.hpp"

#include <algorithm>

namespace memsample {
namespace {

Table cut_to(Table table, std::size_t rows, std::initializer_list<std::string_view> keys) {
    table.rows.resize(std::min(table.rows.size(), rows));
    for (TableColumn& column : table.columns) {
        const bool is_shown = column.key == "share" || column.key == "share_low" || column.key == "mean_latency" ||
                              column.heading == time_share_heading || column.heading == "object" ||
                              std::ranges::count(keys, column.key) > 0;
        column.heading = is_shown ? column.heading : "";
    }
    return table;
}

} // namespace

void draw_top(std::ostream& out, const Profile& profile, const Terminal& terminal) {
    constexpr std::size_t other_lines = 12;
    const std::size_t rows = std::max(terminal.height, other_lines + 6) / 3 - other_lines / 3;
    const Tables& tables = profile.tables();
    const Breakdown breakdown(profile, {}, {Key::object, Key::process}, {});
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
        std::pair("Processes", cut_to(processes_report(profile, breakdown, {Key::process}).table, rows,
                                      {"amount", "pid", "command", "user", "cgroup"})),
        std::pair(
            "Objects (shares of the samples that have one)",
            cut_to(objects_report(profile, breakdown, {Key::object, Key::command}).table, rows, {"bytes", "command"})),
        std::pair("Functions", cut_to(code_report(profile, breakdown, {Key::function, Key::module}).table, rows,
                                      {"label", "module"}))};
    for (const auto& [title, table] : sections) {
        if (!table.rows.empty()) {
            out << '\n' << title << '\n';
            write_text_table(out, table, terminal);
        }
    }
}

} // namespace memsample
