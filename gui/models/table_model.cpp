#include "models/table_model.hpp"

#include "models/qt_text.hpp"

#include <QColor>

#include <cmath>

namespace memsample {
namespace {

/// Words would otherwise touch the numbers to their left.
QString padded(const std::string& text, Style style) {
    const QString cell = (is_wordy(style) ? "  " : "") + shown(text);
    return style == Style::bar ? QString(cell).replace('#', QChar(0x2588)) : cell;
}

QVariant alignment_of(Style style) {
    return (Qt::AlignVCenter | (is_wordy(style) ? Qt::AlignLeft : Qt::AlignRight)).toInt();
}

} // namespace

void TableModel::set_table(Table table) {
    beginResetModel();
    table_ = std::move(table);
    columns_.clear();
    for (std::size_t column = 0; column < table_.columns.size(); ++column) {
        if (table_.shows(column)) {
            columns_.push_back(column);
        }
    }
    endResetModel();
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(table_.rows.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(columns_.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    const auto row = static_cast<std::size_t>(index.row());
    const std::size_t column = columns_[static_cast<std::size_t>(index.column())];
    const Cell& cell = table_.rows[row].cells[column];
    const auto* const text = std::get_if<std::string>(&cell);
    const auto* const real = std::get_if<double>(&cell);
    const auto* const whole = std::get_if<std::uint64_t>(&cell);
    switch (role) {
    case Qt::DisplayRole:
        return padded(table_.display(row, column), table_.columns[column].style);
    case Qt::ToolTipRole:
        if (real != nullptr && table_.columns[column].role == ColumnRole::share) {
            return shown("95% range " + table_.display(row, column + 1));
        }
        return text != nullptr ? QVariant(plain_tip(shown(*text))) : QVariant();
    case Qt::TextAlignmentRole:
        return alignment_of(table_.columns[column].style);
    case Qt::BackgroundRole:
        return real != nullptr && table_.columns[column].role == ColumnRole::share
                   ? QVariant(QColor(230, 159, 0, static_cast<int>(170 * std::sqrt(*real))))
                   : QVariant();
    case sort_role:
        return is_wordy(table_.columns[column].style) && real == nullptr
                   ? data(index, Qt::DisplayRole)
                   : QVariant(real != nullptr    ? *real
                              : whole != nullptr ? static_cast<double>(*whole)
                                                 : -1.0);
    default:
        return {};
    }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) {
        return {};
    }
    const TableColumn& column = table_.columns[columns_[static_cast<std::size_t>(section)]];
    return role == Qt::DisplayRole         ? QVariant(padded(column.heading, column.style))
           : role == Qt::TextAlignmentRole ? alignment_of(column.style)
                                           : QVariant();
}

} // namespace memsample
