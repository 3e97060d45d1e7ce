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
    /// Makes it the current one, without a call of `on_current`.
    void show_row(std::size_t row);
    /// For a table in a page that scrolls as a whole.
    void fit_height_to_rows();
    std::vector<std::size_t> selected_rows() const;
    void add_to_selection(std::size_t row);
    /// The place on screen of the first column with this role; -1 if none is shown.
    int section_of(ColumnRole role) const;

    const RowSubject& subject_at(std::size_t row) const { return table().rows.at(row).subject; }

    std::function<void(std::size_t)> on_current;
    /// By a double click, or Enter.
    std::function<void(std::size_t)> on_chosen;
    /// Adds to the menu of a right click.
    std::function<void(std::size_t, QMenu&)> on_menu;
    void fill_menu(QMenu& menu) const;

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void fit_columns();

    bool is_quiet_ = false;
    std::vector<int> wanted_widths_;
    TableModel rows_;
    QSortFilterProxyModel sorted_;
};

} // namespace memsample
