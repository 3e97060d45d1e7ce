#pragma once

#include "pages/table_page.hpp"

namespace memsample {

/// Where to look first: the findings, the top lines and objects, and the facts of the run.
class SummaryPage : public Page {
public:
    SummaryPage(Workspace& workspace, SourcePane& source);

    Table table() const override { return streams_->table(); }

private:
    void refresh() override;

    QLabel* verdict_ = plain_label("verdict");
    QLabel* findings_ = plain_label("findings");
    QLabel* facts_ = plain_label("facts");
    TableView* code_ = new TableView("top code");
    TableView* objects_ = new TableView("top objects");
    QLabel* stores_heading_ = plain_label("stores heading");
    TableView* stores_ = new TableView("top stores");
    TableView* streams_ = new TableView("streams");
};

} // namespace memsample
