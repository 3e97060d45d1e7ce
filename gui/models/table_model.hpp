#pragma once

#include "report/table.hpp"

#include <QAbstractTableModel>

namespace memsample {

/// The columns of a report's table that people see.
class TableModel : public QAbstractTableModel {
public:
    static constexpr int sort_role = Qt::UserRole;

    using QAbstractTableModel::QAbstractTableModel;

    void set_table(Table table);
    const Table& table() const { return table_; }
    const TableColumn& column_at(int section) const {
        return table_.columns[columns_.at(static_cast<std::size_t>(section))];
    }

    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    Table table_;
    std::vector<std::size_t> columns_;
};

/// What a view shows of a cell or a heading, in one of Qt's roles.
QVariant cell_data(const Table& table, std::size_t row, std::size_t column, int role);
QVariant heading_data(const TableColumn& column, int role);

} // namespace memsample
