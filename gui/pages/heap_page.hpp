#pragma once

#include "analysis/heap/heap_survey.hpp"
#include "pages/page.hpp"
#include "plots/flame_plot.hpp"

#include <QComboBox>

namespace memsample {

/// Live bytes over time, stacked by call chain, over a flame graph or a table of the chains.
class HeapPage : public Page {
public:
    explicit HeapPage(Workspace& workspace);

    Table table() const override { return rows_->table(); }

private:
    struct Result;

    void refresh() override;
    void show_result(const Result& result);
    void offer_line(const Focus& focus);
    void draw_stack(const Canvas& surface) const;

    QComboBox* below_ = new QComboBox;
    Plot* stack_ = new Plot("heap plot");
    FlamePlot* flames_;
    QPushButton* to_line_;
    Focus picked_;
    TableView* rows_ = new TableView("rows");
    HeapCurve curve_;
    std::vector<std::string> series_names_;
    Range time_;
};

} // namespace memsample
