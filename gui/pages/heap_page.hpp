#pragma once

#include "plots/flame_plot.hpp"
#include "pages/table_page.hpp"

#include <QComboBox>

namespace memsample {

/// Live bytes over time, stacked by call chain, over a flame graph or a table of the chains.
class HeapPage : public Page {
public:
    HeapPage(Workspace& workspace, SourcePane& source);

    Table table() const override { return rows_->table(); }

private:
    struct Result;

    void refresh() override;
    void show_result(Result result);
    void draw_stack(const Canvas& surface) const;

    QComboBox* below_ = new QComboBox;
    Plot* stack_ = new Plot("heap plot");
    FlamePlot* flames_;
    TableView* rows_ = new TableView("rows");
    HeapCurve curve_;
    std::vector<std::string> series_names_;
    Range time_;
};

} // namespace memsample
