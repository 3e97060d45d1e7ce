#pragma once

#include "analysis/messages.hpp"
#include "pages/page.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// Time in MPI calls by rank, over a table of the calls.
class MessagesPage : public Page {
public:
    explicit MessagesPage(Workspace& workspace);
    Table table() const override { return rows_->table(); }

private:
    struct Result {
        Report report;
        MessageLanes lanes;
    };

    void refresh() override;
    void show_lanes(MessageLanes lanes);
    void describe(QPointF point);

    Plot* plot_ = new Plot("message plot");
    TableView* rows_ = new TableView("rows");
    MessageLanes lanes_;
};

} // namespace memsample
