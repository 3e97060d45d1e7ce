#include "widgets/table_view.hpp"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>

#include <numeric>

namespace memsample {

TableView::TableView(const char* object_name) {
    setObjectName(object_name);
    sorted_.setSourceModel(&rows_);
    sorted_.setSortRole(TableModel::sort_role);
    sorted_.setFilterKeyColumn(-1);
    sorted_.setFilterCaseSensitivity(Qt::CaseInsensitive);
    setModel(&sorted_);
    // With no column to sort by, newer versions of Qt take a descending order to reverse the rows.
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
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
    setTabKeyNavigation(false);
    connect(this, &QTableView::activated, this, [this](const QModelIndex& index) {
        if (on_chosen) {
            on_chosen(static_cast<std::size_t>(sorted_.mapToSource(index).row()));
        }
    });
}

void TableView::set_table(Table table) {
    // A scroll bar may come or go meanwhile, which fits the columns.
    wanted_widths_.clear();
    rows_.set_table(std::move(table));
    const int letter = fontMetrics().averageCharWidth();
    // The header keeps room for an arrow in every section, which would push a table's last columns out of sight.

    std::vector<int> widths;
    for (int section = 0; section < sorted_.columnCount(); ++section) {
        const QString title = sorted_.headerData(section, Qt::Horizontal).toString();
        widths.push_back(std::max(sizeHintForColumn(section) + letter,
                                  horizontalHeader()->fontMetrics().horizontalAdvance(title) + 3 * letter));
    }
    wanted_widths_ = std::move(widths);
    fit_columns();
}

/// Long names give way before the figures are pushed out of sight.
void TableView::fit_columns() {
    const int letter = fontMetrics().averageCharWidth();
    const int text = section_of(ColumnRole::source_text);
    std::vector<int> widths = wanted_widths_;
    const auto spare = [&] { return viewport()->width() - std::accumulate(widths.begin(), widths.end(), 0); };
    const auto limit_to = [&](int letters) {
        for (std::size_t section = 0; section < widths.size(); ++section) {
            widths[section] = std::cmp_equal(section, text) ? wanted_widths_[section]
                                                            : std::min(wanted_widths_[section], letters * letter);
        }
    };
    for (int letters = 90; letters >= 26 && spare() < 0; letters -= 2) {
        limit_to(letters);
    }
    if (spare() < 0) {
        // It must scroll in any case.
        limit_to(42);
    }
    if (!widths.empty() && is_wordy(rows_.column_at(sorted_.columnCount() - 1).style)) {
        widths.back() += std::max(spare(), 0);
    }
    for (int section = 0; const int width : widths) {
        setColumnWidth(section++, width);
    }
}

void TableView::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    fit_columns();
}

int TableView::section_of(ColumnRole role) const {
    for (int section = 0; section < rows_.columnCount({}); ++section) {
        if (rows_.column_at(section).role == role) {
            return section;
        }
    }
    return -1;
}

void TableView::fit_height_to_rows() {
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFixedHeight(horizontalHeader()->sizeHint().height() +
                   sorted_.rowCount() * verticalHeader()->defaultSectionSize() +
                   horizontalScrollBar()->sizeHint().height() + 2 * frameWidth());
}

void TableView::show_row(std::size_t row) {
    const QScopedValueRollback quiet(is_quiet_, true);
    const QModelIndex index = sorted_.mapFromSource(rows_.index(static_cast<int>(row), 0));
    setCurrentIndex(index);
    scrollTo(index, PositionAtCenter);
}

std::vector<std::size_t> TableView::selected_rows() const {
    std::vector<std::size_t> rows;
    for (const QModelIndex& index : selectionModel()->selectedRows()) {
        rows.push_back(static_cast<std::size_t>(sorted_.mapToSource(index).row()));
    }
    return rows;
}

void TableView::add_to_selection(std::size_t row) {
    selectionModel()->setCurrentIndex(sorted_.mapFromSource(rows_.index(static_cast<int>(row), 0)),
                                      QItemSelectionModel::Select | QItemSelectionModel::Rows);
}

void TableView::fill_menu(QMenu& menu) const {
    if (!currentIndex().isValid()) {
        return;
    }
    if (on_menu) {
        on_menu(static_cast<std::size_t>(sorted_.mapToSource(currentIndex()).row()), menu);
    }
    menu.addAction("Copy the cell",
                   [text = currentIndex().data().toString().trimmed()] { QApplication::clipboard()->setText(text); });
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTableView::currentChanged(current, previous);
    if (current.isValid() && on_current && !is_quiet_) {
        on_current(static_cast<std::size_t>(sorted_.mapToSource(current).row()));
    }
}

} // namespace memsample
