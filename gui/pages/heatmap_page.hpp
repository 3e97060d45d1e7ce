#pragma once

#include "plots/heatmap_plot.hpp"
#include "pages/page.hpp"

#include <QCheckBox>
#include <QTimer>

namespace memsample {

/// Zooming is selecting: a drag, a click or the wheel narrows the one selection, and Back widens it again.
class HeatmapPage : public Page {
public:
    explicit HeatmapPage(Workspace& workspace);

    Table table() const override;

private:
    void refresh() override;
    void resizeEvent(QResizeEvent* event) override;

    bool has_rows() const { return plot_->map() != nullptr && plot_->map()->axis.rows() > 0; }
    /// The workspace's selection, narrowed to a part of the plot.
    Selection selection_of(double from, double to, std::size_t low_row, std::size_t high_row) const;
    void describe_cell(QPointF point);
    void zoom(QPointF point, double steps, bool addresses);

    QCheckBox* side_by_side_ = new QCheckBox("Phases side by side");
    HeatmapPlot* plot_ = new HeatmapPlot;
    QLabel* hovered_;
    std::optional<std::pair<std::size_t, std::size_t>> hovered_cell_;
    LatestJob hover_job_;
    QTimer resized_;
};

} // namespace memsample
