#include "views/table_view.hpp"

#include <QHeaderView>

namespace memsample {

TableView::TableView(const char* object_name) {
    setObjectName(object_name);
    sorted_.setSourceModel(&rows_);
    sorted_.setSortRole(TableModel::sort_role);
    sorted_.setFilterKeyColumn(-1);
    sorted_.setFilterCaseSensitivity(Qt::CaseInsensitive);
    setModel(&sorted_);
    horizontalHeader()->setSortIndicator(-1, Qt::DescendingOrder);

    horizontalHeader()->setHighlightSections(false);

    horizontalHeader()->setResizeContentsPrecision(100);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    setSortingEnabled(true);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setTextElideMode(Qt::ElideMiddle);
    setShowGrid(false);
    setWordWrap(false);
    connect(this, &QTableView::activated, this, [this](const QModelIndex& index) {
        if (on_chosen) {
            on_chosen(static_cast<std::size_t>(sorted_.mapToSource(index).row()));
        }
    });
}

void TableView::set_table(Table table) {
    rows_.set_table(std::move(table));
    horizontalHeader()->setStretchLastSection(false);
    resizeColumnsToContents();
    const int margin = fontMetrics().averageCharWidth();
    // A stretched column of numbers would stand far from the others.
    const int last = sorted_.columnCount() - 1;
    horizontalHeader()->setStretchLastSection(
        (sorted_.headerData(last, Qt::Horizontal, Qt::TextAlignmentRole).toInt() & Qt::AlignLeft) != 0);
    for (int column = 0; column < last; ++column) {
        setColumnWidth(column, std::min(columnWidth(column) + margin, 44 * margin));
    }
}

void TableView::show_row(std::size_t row) {
    const QModelIndex index = sorted_.mapFromSource(rows_.index(static_cast<int>(row), 0));
    setCurrentIndex(index);
    scrollTo(index, PositionAtCenter);
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTableView::currentChanged(current, previous);
    if (current.isValid() && on_current) {
        on_current(static_cast<std::size_t>(sorted_.mapToSource(current).row()));
    }
}

} // namespace memsample
