#pragma once

#include "analysis/calls/call_tree.hpp"
#include "pages/table_page.hpp"

#include <QComboBox>
#include <QTreeWidget>

namespace memsample {

/// A trace's calls as a tree, with the heaviest path open.
class CallsPage : public Page {
public:
    CallsPage(Workspace& workspace, SourcePane& source);

    Table table() const override { return table_; }

private:
    void refresh() override;
    void show_report(Report report);

    QComboBox* tolerance_ = new QComboBox;
    QLabel* facts_ = plain_label("facts");
    QTreeWidget* rows_ = new QTreeWidget;
    Table table_;
    /// Built once for a tolerance, and asked again for each selection.
    std::shared_ptr<Memo> tree_ = std::make_shared<Memo>();
};

} // namespace memsample
