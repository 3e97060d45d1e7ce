#pragma once

#include "models/table_model.hpp"

#include <QSortFilterProxyModel>
#include <QTableView>

namespace memsample {

/// A report's table, sortable and searchable. Rows are numbered as in the table, whatever the order on screen.
class TableView : public QTableView {
public:
    explicit TableView(const char* object_name);

    void set_table(Table table);
    const Table& table() const { return rows_.table(); }
    void search(const QString& text) { sorted_.setFilterFixedString(text); }
    void show_row(std::size_t row);

    const RowSubject& subject_at(std::size_t row) const { return table().rows.at(row).subject; }

    std::function<void(std::size_t)> on_current;
    /// By a double click, or Enter.
    std::function<void(std::size_t)> on_chosen;

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

private:
    TableModel rows_;
    QSortFilterProxyModel sorted_;
};

} // namespace memsample
