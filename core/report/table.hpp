#pragma once

#include "report/row_subject.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace memsample {

/// One value. The empty state is "unknown".
using Cell = std::variant<std::monostate, bool, std::uint64_t, double, std::string, std::int64_t>;

/// How a value is shown to people. JSON and CSV give the value itself.
enum class Style : std::uint8_t {
    text,
    number, ///< an id, or a quantity with no unit
    count,  ///< with thousands separators
    share,  ///< as a percentage
    bounds, ///< with the next column, an interval of shares
    bytes,
    rate, ///< bytes a second
    seconds,
    address, ///< "0x..." everywhere
    symbol,  ///< a C++ name, which may be shortened
    path,    ///< shown by its last part
    place,   ///< a path, with the next column's line
    bar,     ///< a share, drawn
    factor,  ///< like 1.03x
    amount,  ///< text that is set as a number is
};

/// Whether such values are set flush left.
constexpr bool is_wordy(Style style) {
    return style == Style::text || style == Style::symbol || style == Style::path || style == Style::place ||
           style == Style::bar;
}

/// What a column means, for the screens that show only a part of a table.
enum class ColumnRole : std::uint8_t {
    other,
    detail, ///< The first screen has no room for it.
    share,
    share_range,
    time_share,
    latency,
    amount,
    object,
    object_size,
    function,
    source_place,
    pattern,
    levels,
    module,
    pid,
    command,
    user,
    cgroup,
    line_number,
    source_text,
};

struct TableColumn {
    std::string key;     ///< in JSON and CSV, where it never changes; empty to leave it out of them
    std::string heading; ///< for people; empty to hide it from them
    Style style = Style::text;
    ColumnRole role = ColumnRole::other;
};

struct Row {
    std::vector<Cell> cells;
    RowSubject subject;
};

struct Table {
    std::vector<TableColumn> columns;
    std::vector<Row> rows;

    /// Adds a value to the last row; the first row also defines the column.
    void put(std::string_view key, std::string_view heading, Style style, Cell value,
             ColumnRole role = ColumnRole::other);
    /// That of the last row.
    RowSubject& subject() { return rows.back().subject; }

    /// These hide columns from people. JSON and CSV keep them.
    void hide(std::initializer_list<ColumnRole> roles);
    void show_only(std::initializer_list<ColumnRole> roles);
    /// Fills one row for each item through `fill`. With no items, a blank one still defines the columns.
    template <class Item, class Fill> static Table of(const std::vector<Item>& items, Fill fill) {
        Table table;
        for (std::size_t index = 0; index < std::max<std::size_t>(items.size(), 1); ++index) {
            table.rows.emplace_back();
            items.empty() ? fill(table, Item{}) : fill(table, items[index]);
        }
        table.rows.resize(items.size());
        return table;
    }

    /// Throws if there is no such column.
    const Cell& at(std::size_t row, std::string_view key) const;
    /// Whether people see the column: it has a heading, and some row has a value in it.
    bool shows(std::size_t column) const;
    /// A cell as people see it, not yet escaped for any medium.
    std::string display(std::size_t row, std::size_t column) const;
};

struct NamedTable {
    std::string key;
    std::string heading;
    Table table;
    std::size_t rows_in_text = SIZE_MAX;
    bool is_prose = false; ///< People get the last cell of each row, as a paragraph.
};

/// What a view gives, for any format or window to draw.
struct Report {
    std::string view;
    std::string title;
    Table table;
    Table facts{.rows = {Row{}}}; ///< one row, whose values stand beside the table
    std::vector<NamedTable> more;
    std::vector<std::string> notes;
};

/// Says in the notes if that leaves any out.
void keep_top_rows(Report& report, std::size_t count);

/// Unknown if empty, or 0.
Cell known(std::string_view text);
Cell known(std::uint64_t number);

template <class T> Cell known_if(bool condition, T value) {
    return condition ? Cell(std::move(value)) : Cell();
}

} // namespace memsample
