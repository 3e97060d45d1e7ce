#pragma once

#include "analysis/messages.hpp"
#include "widgets/plot.hpp"
#include "pages/table_page.hpp"

namespace memsample {

/// Draws a lane for each rank between two heights, the lowest rank at the top. A colour's height is its share of the
/// time.
void draw_message_lanes(const Canvas& surface, const MessageLanes& lanes, double bottom, double top);

/// Time in MPI calls by rank, over a table of the calls.
class MessagesPage : public Page {
public:
    MessagesPage(Workspace& workspace, SourcePane& source);
    Table table() const override { return rows_->table(); }

private:
    void refresh() override;
    void show_lanes(MessageLanes lanes);
    void describe(QPointF point);

    Plot* plot_ = new Plot("message plot");
    TableView* rows_ = new TableView("rows");
    MessageLanes lanes_;
};

} // namespace memsample
