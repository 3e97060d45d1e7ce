#include "models/table_model.hpp"

#include "models/column_words.hpp"
#include "models/qt_text.hpp"

#include <QColor>

#include <cmath>

namespace memsample {
namespace {

/// Words would otherwise touch the numbers to their left.
QString padded(const QString& text, Style style) {
    const QString cell = is_wordy(style) ? "  " + text : text + " ";
    return style == Style::bar ? QString(cell).replace('#', QChar(0x2588)) : cell;
}

QVariant alignment_of(Style style) {
    return (Qt::AlignVCenter | (is_wordy(style) ? Qt::AlignLeft : Qt::AlignRight)).toInt();
}

/// Unknown values sort below all others.
QVariant sort_key_of(const Cell& cell) {
    return std::visit(
        []<class Value>(const Value& value) -> QVariant {
            if constexpr (std::is_arithmetic_v<Value>) {
                return static_cast<double>(value);
            } else {
                return -HUGE_VAL;
            }
        },
        cell);
}

} // namespace

QVariant cell_data(const Table& table, std::size_t row, std::size_t column, int role) {
    const Cell& cell = table.rows[row].cells[column];
    const Style style = table.columns[column].style;
    const auto* const text = std::get_if<std::string>(&cell);
    const auto* const real = std::get_if<double>(&cell);
    const bool is_share = real != nullptr && table.columns[column].role == ColumnRole::share;
    const bool has_range =
        is_share && column + 1 < table.columns.size() && table.columns[column + 1].style == Style::bounds;
    switch (role) {
    case Qt::DisplayRole:
        return padded(shown(table.display(row, column)) + (style == Style::bounds && real != nullptr ? "%" : ""),
                      style);
    case Qt::ToolTipRole:
        if (has_range) {
            return shown("95% range " + table.display(row, column + 1) + "%");
        }
        return text != nullptr && !text->empty() ? QVariant(plain_tip(shown(*text))) : QVariant();
    case Qt::TextAlignmentRole:
        return alignment_of(style);
    case Qt::BackgroundRole:
        return is_share ? QVariant(QColor(230, 159, 0, static_cast<int>(150 * std::sqrt(std::clamp(*real, 0.0, 1.0)))))
                        : QVariant();
    case TableModel::sort_role:
        return is_wordy(style) && real == nullptr ? QVariant(shown(table.display(row, column))) : sort_key_of(cell);
    default:
        return {};
    }
}

QVariant heading_data(const TableColumn& column, int role) {
    switch (role) {
    case Qt::DisplayRole:
        return padded(words_for(column).title, column.style);
    case Qt::ToolTipRole:
        return words_for(column).tip.isEmpty() ? QVariant() : QVariant(plain_tip(words_for(column).tip));
    case Qt::TextAlignmentRole:
        return alignment_of(column.style);
    default:
        return {};
    }
}

void TableModel::set_table(Table table) {
    beginResetModel();
    table_ = std::move(table);
    columns_ = columns_to_show(table_);
    endResetModel();
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(table_.rows.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(columns_.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    return index.isValid() ? cell_data(table_, static_cast<std::size_t>(index.row()),
                                       columns_[static_cast<std::size_t>(index.column())], role)
                           : QVariant();
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    const bool exists = orientation == Qt::Horizontal && section >= 0 && section < columnCount({});
    return exists ? heading_data(column_at(section), role) : QVariant();
}

} // namespace memsample
