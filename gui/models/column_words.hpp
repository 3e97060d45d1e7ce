#pragma once

#include "report/table.hpp"

#include <QString>

namespace memsample {

/// A column's heading in the window, which has more room than a terminal, and can explain it.
struct ColumnWords {
    QString title;
    QString tip;          ///< empty if none is known
    bool is_name = false; ///< It tells what the row is, and so comes first.
};

ColumnWords words_for(const TableColumn& column);

/// The columns that people see, with the names first and the details last.
std::vector<std::size_t> columns_to_show(const Table& table);

} // namespace memsample
