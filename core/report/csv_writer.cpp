#include "report/writers.hpp"

#include <ostream>

namespace memsample {
namespace {

std::string csv_cell(const Cell& cell, Style style) {
    return std::visit(
        [&]<class T>(const T& value) -> std::string {
            if constexpr (std::is_same_v<T, std::monostate>) {
                return "";
            } else if constexpr (std::is_same_v<T, std::string>) {
                return csv_text(value);
            } else if constexpr (std::is_same_v<T, std::uint64_t>) {
                return style == Style::address ? fmt::format("{:#x}", value) : std::to_string(value);
            } else {
                return fmt::format("{}", value);
            }
        },
        cell);
}

} // namespace

std::string csv_text(std::string_view text) {
    std::string cell = printable(text);
    if (trim(cell).find_first_of("=+-@") == 0) {
        cell.insert(0, "'");
    }
    // Semicolons too: spreadsheets in many locales split at them.
    if (cell.find_first_of(",;\"") == std::string::npos) {
        return cell;
    }
    return '"' + join(split(cell, '"'), "\"\"") + '"';
}

void write_csv(std::ostream& out, const Table& table) {
    const auto write_line = [&](auto text_of) {
        const char* separator = "";
        for (std::size_t index = 0; index < table.columns.size(); ++index) {
            if (!table.columns[index].key.empty()) {
                out << std::exchange(separator, ",") << text_of(index);
            }
        }
        out << '\n';
    };
    write_line([&](std::size_t index) { return table.columns[index].key; });
    for (const Row& row : table.rows) {
        write_line([&](std::size_t index) { return csv_cell(row.cells[index], table.columns[index].style); });
    }
}

} // namespace memsample
