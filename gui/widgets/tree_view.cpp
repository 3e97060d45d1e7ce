#include "widgets/tree_view.hpp"

#include "models/column_words.hpp"
#include "models/qt_text.hpp"
#include "models/table_model.hpp"
#include "profile/function_names.hpp"

#include <QHeaderView>

namespace memsample {
namespace {

std::size_t table_row_of(const QTreeWidgetItem& item) {
    return item.data(0, Qt::UserRole).toULongLong();
}

} // namespace

TreeView::TreeView(const char* object_name) {
    setObjectName(object_name);
    setUniformRowHeights(true);
    setIndentation(12);
    setExpandsOnDoubleClick(false);
    header()->setStretchLastSection(false);
    connect(this, &QTreeWidget::itemExpanded, this, [this](QTreeWidgetItem* item) {
        if (item->childCount() == 0) {
            add_children(*item, table_row_of(*item) + 1, subject_of(*item).in_tree.depth + 1);
        }
    });
    connect(this, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
        if (item != nullptr && on_current) {
            on_current(subject_of(*item));
        }
    });
    connect(this, &QTreeWidget::itemActivated, this, [this](const QTreeWidgetItem* item) {
        if (on_chosen) {
            on_chosen(RowSubject(subject_of(*item)));
        }
    });
}

const RowSubject& TreeView::subject_of(const QTreeWidgetItem& item) const {
    return table_.rows.at(table_row_of(item)).subject;
}

void TreeView::set_table(Table table) {
    setCurrentItem(nullptr);
    clear();
    table_ = std::move(table);
    columns_ = columns_to_show(table_);
    setColumnCount(static_cast<int>(columns_.size()));
    for (int section = 0; const std::size_t column : columns_) {
        for (const int role : {Qt::DisplayRole, Qt::ToolTipRole, Qt::TextAlignmentRole}) {
            headerItem()->setData(section, role, heading_data(table_.columns[column], role));
        }
        header()->setSectionResizeMode(section, section == 0 ? QHeaderView::Stretch : QHeaderView::ResizeToContents);
        ++section;
    }
    add_children(*invisibleRootItem(), 0, 0);
}

void TreeView::add_children(QTreeWidgetItem& parent, std::size_t first_row, std::size_t depth) {
    constexpr double open_share = 0.1;
    // Recursion would otherwise open a path that is wider than the window.
    constexpr std::size_t deepest_open = 32;
    const std::vector<Row>& rows = table_.rows;
    for (std::size_t row = first_row; row < rows.size() && rows[row].subject.in_tree.depth >= depth; ++row) {
        const RowSubject& subject = rows[row].subject;
        if (subject.in_tree.depth > depth) {
            continue;
        }
        auto* const item = new QTreeWidgetItem(&parent);
        for (int section = 1; section < std::ssize(columns_); ++section) {
            for (const int role : {Qt::DisplayRole, Qt::ToolTipRole, Qt::TextAlignmentRole, Qt::BackgroundRole}) {
                item->setData(section, role, cell_data(table_, row, columns_[static_cast<std::size_t>(section)], role));
            }
        }
        item->setText(0, shown(short_name(subject.function)));
        item->setToolTip(0, plain_tip(shown(subject.function)));
        item->setData(0, Qt::UserRole, qulonglong{row});
        if (row + 1 < rows.size() && rows[row + 1].subject.in_tree.depth > depth) {
            item->setChildIndicatorPolicy(QTreeWidgetItem::ShowIndicator);
            if (subject.in_tree.share >= open_share && depth < deepest_open && opens_by_itself) {
                add_children(*item, row + 1, depth + 1);
                item->setExpanded(true);
            }
        }
    }
}

} // namespace memsample
