#include "report/writers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ostream>

namespace memsample {
namespace {

bool starts_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
}

std::size_t characters_in(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

/// Where the character with this index starts.
std::size_t byte_index(std::string_view text, std::size_t character) {
    std::size_t at = 0;
    while (at < text.size() && (!starts_character(text[at]) || character-- > 0)) {
        ++at;
    }
    return at;
}

void write_facts(std::ostream& out, const Table& facts, const Terminal& terminal) {
    std::size_t width = 0;
    for (std::size_t column = 0; column < facts.columns.size(); ++column) {
        width = std::max(width, facts.shows(column) ? facts.columns[column].heading.size() : 0);
    }
    for (std::size_t column = 0; column < facts.columns.size(); ++column) {
        if (facts.shows(column)) {
            write_paragraph(out, fmt::format("{:{}}  ", facts.columns[column].heading, width), facts.display(0, column),
                            terminal);
        }
    }
    out << (width > 0 ? "\n" : "");
}

} // namespace

std::string fitted(std::string_view text, std::size_t width) {
    std::string shown = printable(text);
    const std::size_t length = characters_in(shown);
    if (length <= width) {
        return shown;
    }
    const std::size_t kept = width - std::min<std::size_t>(width, 2);
    return shown.substr(0, byte_index(shown, kept / 2)) + ".." +
           shown.substr(byte_index(shown, length - (kept - kept / 2)));
}

void write_text_table(std::ostream& out, const Table& table, const Terminal& terminal) {
    constexpr std::size_t narrowest = 16;
    constexpr std::size_t widest = 200;
    constexpr std::size_t gutter = 2;
    std::vector<std::size_t> shown;
    std::vector<std::size_t> widths;
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (table.shows(column)) {
            shown.push_back(column);
            widths.push_back(table.columns[column].heading.size());
            for (std::size_t row = 0; row < table.rows.size(); ++row) {
                widths.back() = std::max(widths.back(), characters_in(printable(table.display(row, column))));
            }
            widths.back() = std::min(widths.back(), terminal.is_screen ? terminal.width : widest);
        }
    }
    for (std::size_t total = std::accumulate(widths.begin(), widths.end(), gutter * widths.size());
         terminal.is_screen && total > terminal.width + gutter && std::ranges::max(widths) > narrowest + 2; --total) {
        --*std::ranges::max_element(widths);
    }
    const auto write_line = [&](auto text_of) {
        std::string line;
        for (std::size_t index = 0; index < shown.size(); ++index) {
            const std::string text = fitted(text_of(shown[index]), widths[index]);
            line += is_wordy(table.columns[shown[index]].style) ? fmt::format("{:<{}}  ", text, widths[index])
                                                                : fmt::format("{:>{}}  ", text, widths[index]);
        }
        out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    };
    if (!shown.empty()) {
        write_line([&](std::size_t column) { return table.columns[column].heading; });
    }
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        write_line([&](std::size_t column) { return table.display(row, column); });
    }
}

void write_paragraph(std::ostream& out, std::string_view lead, std::string_view text, const Terminal& terminal) {
    out << lead;
    std::size_t used = lead.size();
    bool line_is_empty = true;
    for (const std::string& word : split(printable(text), ' ')) {
        if (!line_is_empty && used + 1 + characters_in(word) > terminal.width) {
            out << '\n' << std::string(lead.size(), ' ');
            used = lead.size();
        } else if (!line_is_empty) {
            out << ' ';
            ++used;
        }
        out << word;
        used += characters_in(word);
        line_is_empty = false;
    }
    out << '\n';
}

void write_notes(std::ostream& out, const std::vector<std::string>& notes, const Terminal& terminal) {
    out << (notes.empty() ? "" : "\n");
    for (const std::string& note : notes) {
        write_paragraph(out, "- ", note, terminal);
    }
}

void write_report(std::ostream& out, const Report& report, Format format, const Terminal& terminal) {
    if (format == Format::text) {
        write_text(out, report, terminal);
    } else if (format == Format::json) {
        write_json(out, report);
    } else {
        write_csv(out, report.table);
    }
}

void write_text(std::ostream& out, const Report& report, const Terminal& terminal) {
    if (!report.title.empty()) {
        out << printable(report.title) << "\n\n";
    }
    write_facts(out, report.facts, terminal);
    write_text_table(out, report.table, terminal);
    for (const NamedTable& section : report.more) {
        if (section.heading.empty() || section.table.rows.empty()) {
            continue;
        }
        out << '\n' << section.heading << '\n';
        if (section.is_prose) {
            for (const Row& row : section.table.rows) {
                write_paragraph(out, "* ", std::get<std::string>(row.cells.back()), terminal);
            }
        } else {
            Table first{section.table.columns};
            first.rows.assign(section.table.rows.begin(),
                              section.table.rows.begin() + static_cast<std::ptrdiff_t>(std::min(
                                                               section.table.rows.size(), section.rows_in_text)));
            write_text_table(out, first, terminal);
            if (first.rows.size() < section.table.rows.size()) {
                out << fmt::format("and {} more, in JSON\n", section.table.rows.size() - first.rows.size());
            }
        }
    }
    write_notes(out, report.notes, terminal);
}

} // namespace memsample
