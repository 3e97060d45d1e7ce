#pragma once

// Reports as text, JSON and CSV. Each writer escapes names for its medium.

#include "model/enum_names.hpp"
#include "report/table.hpp"

#include <iosfwd>

namespace memsample {

enum class Format : std::uint8_t { text, json, csv };
template <> struct EnumNames<Format> { static constexpr std::array names{"text", "json", "csv"}; };

struct Terminal {
    std::size_t width = 120;
    std::size_t height = 40;
    bool colour = false;
    bool is_screen = false; ///< only there are names cut to make a table fit
};

void write_report(std::ostream& out, const Report& report, Format format, const Terminal& terminal);

void write_text(std::ostream& out, const Report& report, const Terminal& terminal);
void write_text_table(std::ostream& out, const Table& table, const Terminal& terminal);
/// Wraps `text` to the terminal, with `lead` before the first line and as much space before the others.
void write_paragraph(std::ostream& out, std::string_view lead, std::string_view text, const Terminal& terminal);
void write_notes(std::ostream& out, const std::vector<std::string>& notes, const Terminal& terminal);
/// Escaped, and cut in the middle to at most `width` characters.
std::string fitted(std::string_view text, std::size_t width);

void write_json(std::ostream& out, const Report& report);

void write_csv(std::ostream& out, const Table& table);
/// Quoted where needed, and never read as a formula by a spreadsheet.
std::string csv_text(std::string_view text);

} // namespace memsample
