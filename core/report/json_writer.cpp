#include "report/writers.hpp"

#include <nlohmann/json.hpp>

#include <ostream>

namespace memsample {
namespace {

/// ASCII only, so that the output is safe on a terminal and in any locale.
std::string json_text(const nlohmann::json& value) {
    return value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_cell(const Cell& cell, Style style) {
    return std::visit(
        [&]<class T>(const T& value) -> std::string {
            if constexpr (std::is_same_v<T, std::monostate>) {
                return "null";
            } else if constexpr (std::is_same_v<T, std::uint64_t>) {
                return style == Style::address ? fmt::format("\"{:#x}\"", value) : std::to_string(value);
            } else {
                return json_text(value);
            }
        },
        cell);
}

std::vector<std::string> json_members(const Table& table, const Row& row) {
    std::vector<std::string> members;
    for (std::size_t index = 0; index < row.cells.size(); ++index) {
        if (const TableColumn& column = table.columns[index]; !column.key.empty()) {
            members.push_back(fmt::format("\"{}\": {}", column.key, json_cell(row.cells[index], column.style)));
        }
    }
    return members;
}

void write_json_rows(std::ostream& out, std::string_view key, const Table& table) {
    out << ",\n  \"" << key << "\": [";
    for (const char* separator = "\n    "; const Row& row : table.rows) {
        out << std::exchange(separator, ",\n    ") << '{' << join(json_members(table, row), ", ") << '}';
    }
    out << (table.rows.empty() ? "]" : "\n  ]");
}

} // namespace

void write_json(std::ostream& out, const Report& report) {
    out << "{\n  \"view\": " << json_text(report.view) << ",\n  \"notes\": " << json_text(report.notes);
    for (const std::string& member : json_members(report.facts, report.facts.rows.front())) {
        out << ",\n  " << member;
    }
    for (const NamedTable& section : report.more) {
        write_json_rows(out, section.key, section.table);
    }
    write_json_rows(out, "rows", report.table);
    out << "\n}\n";
}

} // namespace memsample
