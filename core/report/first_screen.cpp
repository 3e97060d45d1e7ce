// The overview as text, in about 40 lines.

#include "report/overview.hpp"
#include "report/share_words.hpp"
#include "report/try_hint.hpp"

#include <sstream>

namespace memsample {
namespace {

/// Findings get so many lines together, and those that don't fit are named in one more.
constexpr std::ptrdiff_t lines_for_findings = 19;

void write_finding(std::ostream& out, const WordedFinding& finding, const Terminal& terminal) {
    if (finding.speedup) {
        write_paragraph(out, "* ",
                        fmt::format("{}: estimated speed-up {}", finding.kind, speedup_text(*finding.speedup)),
                        terminal);
    }
    write_paragraph(out, finding.speedup ? "  " : "* ", finding.without_gain(), terminal);
    if (!finding.try_command.empty()) {
        write_try_command(out, finding.try_command, terminal.width);
    }
}

void write_findings(std::ostream& out, const std::vector<WordedFinding>& findings, bool shows_all,
                    const Terminal& terminal) {
    out << (findings.empty() ? "" : "\nLook first\n");
    std::ptrdiff_t lines = 0;
    std::vector<std::string> left_out;
    for (const WordedFinding& finding : findings) {
        std::ostringstream own;
        write_finding(own, finding, terminal);
        const bool is_first = lines == 0;
        lines += std::ranges::count(own.view(), '\n');
        if (shows_all || is_first || lines <= lines_for_findings) {
            out << own.view();
        } else {
            left_out.push_back(finding.kind);
        }
    }
    if (!left_out.empty()) {
        write_paragraph(out, "* ", fmt::format("--verbose also shows: {}.", join(left_out, ", ")), terminal);
    }
}

/// A share and its range become one column, in the form that the findings give them.
Table with_shares_in_words(Table table, bool is_exact) {
    const auto number = [&table](std::size_t row, std::size_t column) {
        return std::get<double>(table.rows[row].cells[column]);
    };
    for (std::size_t column = 0; column + 2 < table.columns.size() && !is_exact; ++column) {
        if (table.columns[column].role != ColumnRole::share && table.columns[column].role != ColumnRole::time_share) {
            continue;
        }
        for (std::size_t row = 0; row < table.rows.size(); ++row) {
            table.rows[row].cells[column] =
                range_text({number(row, column), number(row, column + 1), number(row, column + 2)});
        }
        table.columns[column].style = Style::amount;
        table.columns[column + 1].heading.clear();
    }
    return table;
}

/// Only these fit beside the names.
Table short_table(Table table, bool is_exact) {
    table.show_only({ColumnRole::share, ColumnRole::time_share, ColumnRole::function, ColumnRole::source_place,
                     ColumnRole::object, ColumnRole::object_size, ColumnRole::pattern, ColumnRole::levels,
                     ColumnRole::pid, ColumnRole::command, ColumnRole::user});
    return with_shares_in_words(std::move(table), is_exact);
}

} // namespace

void draw_overview(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                   const Job& job) {
    const Overview overview = make_overview(profile, query, job);
    out << fitted(profile.tables().run.subject(), terminal.width) << '\n';
    write_paragraph(out, "", overview.heading, terminal);
    out << '\n';
    write_paragraph(out, "", overview.verdict, terminal);
    write_findings(out, overview.findings, query.is_verbose, terminal);
    for (const auto& [title, table] :
         {std::pair("Processes", &overview.processes),
          std::pair(overview.is_by_loop ? "Loops" : "Code", &overview.code), std::pair("Objects", &overview.objects),
          std::pair("Stores", &overview.stores)}) {
        if (!table->rows.empty()) {
            out << '\n' << title << '\n';
            write_text_table(out, short_table(*table, overview.has_exact_shares), terminal);
        }
    }
    std::vector<std::string> notes = overview.notes;
    if (query.is_verbose) {
        std::vector<std::string> names;
        for (const View& view : all_views()) {
            names.emplace_back(view.name);
        }
        notes.insert(notes.end(), overview.method_notes.begin(), overview.method_notes.end());
        notes.push_back("More with --view: " + join(names, ", "));
    } else {
        notes.emplace_back("More: --view loops, code or objects. --verbose tells the method, and names all views.");
    }
    write_notes(out, notes, terminal);
}

} // namespace memsample
