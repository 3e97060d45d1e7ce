#include "report/table.hpp"

#include "profile/code_map.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

std::string display_number(std::uint64_t number, Style style) {
    switch (style) {
    case Style::count:
        return format_count(number);
    case Style::bytes:
        return format_size(number);
    case Style::address:
        return fmt::format("{:#x}", number);
    default:
        return std::to_string(number);
    }
}

std::string display_real(double number, Style style, const Cell& next) {
    constexpr double bar_width = 30;
    switch (style) {
    case Style::share:
        return format_percent(number);
    case Style::bounds:
        return fmt::format("{:.1f}-{:.1f}", 100 * number, 100 * std::get<double>(next));
    case Style::rate:
        return format_rate(number);
    case Style::seconds:
        return format_seconds(number);
    case Style::count:
        return format_count(static_cast<std::uint64_t>(std::min(std::round(number), 0x1p63)));
    case Style::factor:
        return fmt::format("{:.3f}x", number);
    case Style::bar:
        return fmt::format("{:#<{}}", "", static_cast<int>(std::ceil(std::clamp(number, 0.0, 1.0) * bar_width)));
    default:
        return fmt::format("{:.{}f}", number, std::abs(number) < 10 ? 2 : 0);
    }
}

std::string display_text(const std::string& text, Style style, const Cell& next) {
    switch (style) {
    case Style::symbol:
        return short_name(text);
    case Style::path:
        return std::string(base_name(text));
    case Style::place: {
        const auto* const line = std::get_if<std::uint64_t>(&next);
        return line != nullptr ? file_and_line(text, *line) : std::string(base_name(text));
    }
    default:
        return text;
    }
}

} // namespace

void Table::put(std::string_view key, std::string_view heading, Style style, Cell value, ColumnRole role) {
    if (rows.back().cells.size() == columns.size()) {
        columns.push_back({std::string(key), std::string(heading), style, role});
    }
    rows.back().cells.push_back(std::move(value));
}

void Table::hide(std::initializer_list<ColumnRole> roles) {
    for (TableColumn& column : columns) {
        column.heading = std::ranges::count(roles, column.role) > 0 ? "" : column.heading;
    }
}

void Table::show_only(std::initializer_list<ColumnRole> roles) {
    for (TableColumn& column : columns) {
        column.heading = std::ranges::count(roles, column.role) > 0 ? column.heading : "";
    }
}

const Cell& Table::at(std::size_t row, std::string_view key) const {
    const auto column = std::ranges::find(columns, key, &TableColumn::key);
    return rows.at(row).cells.at(static_cast<std::size_t>(column - columns.begin()));
}

bool Table::shows(std::size_t column) const {
    return !columns[column].heading.empty() &&
           std::ranges::any_of(rows, [&](const Row& row) { return row.cells[column].index() != 0; });
}

std::string Table::display(std::size_t row, std::size_t column) const {
    const Cell& cell = rows[row].cells[column];
    const Cell& next = rows[row].cells[std::min(column + 1, columns.size() - 1)];
    const Style style = columns[column].style;
    if (const auto* number = std::get_if<std::uint64_t>(&cell)) {
        return display_number(*number, style);
    }
    if (const auto* number = std::get_if<std::int64_t>(&cell)) {
        return std::to_string(*number);
    }
    if (const auto* real = std::get_if<double>(&cell)) {
        return display_real(*real, style, next);
    }
    if (const auto* text = std::get_if<std::string>(&cell)) {
        return display_text(*text, style, next);
    }
    if (const auto* flag = std::get_if<bool>(&cell)) {
        return *flag ? "yes" : "no";
    }
    return "";
}

void keep_top_rows(Report& report, std::size_t count) {
    if (const std::size_t rows = report.table.rows.size(); rows > count) {
        report.table.rows.resize(count);
        report.notes.push_back(
            fmt::format("These are the first {} of {} rows; --top sets how many.", count, format_count(rows)));
    }
}

Cell known(std::string_view text) {
    return known_if(!text.empty(), std::string(text));
}

Cell known(std::uint64_t number) {
    return known_if(number != 0, number);
}

} // namespace memsample
