#pragma once

#include "pages/table_page.hpp"

#include <QComboBox>

namespace memsample {

/// Makes a table's rows point the source pane at their line, and narrow the selection when they are chosen.
void connect_rows(TableView& view, Workspace& workspace, SourcePane& source);

/// A view whose report is a table: code, objects, phases, levels, sharing, processes or ranks.
class TablePage : public Page {
public:
    TablePage(Workspace& workspace, const char* view, SourcePane& source);

    Table table() const override { return rows_->table(); }

    /// Makes a chosen row select its process, command, user, cgroup or rank, and then call `show_heatmap`.
    void lead_to_owners(const std::function<void()>& show_heatmap);

private:
    void refresh() override;

    const View& view_;
    QComboBox* keys_ = new QComboBox;
    QComboBox* cache_ = new QComboBox;
    QLabel* facts_ = plain_label("facts");
    TableView* rows_ = new TableView("rows");
    QLabel* section_heading_ = plain_label("section heading");
    TableView* section_ = new TableView("section");
};

/// `heading: value`, for each fact that people see.
QString facts_text(const Table& facts);

} // namespace memsample
