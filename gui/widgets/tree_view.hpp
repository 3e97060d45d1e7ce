#pragma once

#include "report/table.hpp"

#include <QTreeWidget>

namespace memsample {

/// A table that lists a tree depth first, as that tree.
class TreeView : public QTreeWidget {
public:
    explicit TreeView(const char* object_name);

    void set_table(Table table);
    const Table& table() const { return table_; }

    bool opens_by_itself = true; ///< along the heavy paths
    std::function<void(const RowSubject&)> on_current;
    /// By a double click, or Enter.
    std::function<void(const RowSubject&)> on_chosen;

private:
    /// Items are made only when their parent opens, as most never do.
    void add_children(QTreeWidgetItem& parent, std::size_t first_row, std::size_t depth);
    const RowSubject& subject_of(const QTreeWidgetItem& item) const;

    Table table_;
    std::vector<std::size_t> columns_;
};

} // namespace memsample
