#pragma once

#include "pages/page.hpp"
#include "plots/heatmap_legend.hpp"
#include "plots/timeline.hpp"

#include <QCheckBox>
#include <QTimer>

namespace memsample {

/// Zooming is selecting: a drag, a click or the wheel narrows the one selection, and Back widens it again. While it is
/// shown, the timeline above it has the same axis.
class HeatmapPage : public Page {
public:
    HeatmapPage(Workspace& workspace, Timeline& timeline);

    Table table() const override;
    std::vector<QWidget*> picture() const override;
    void set_side_by_side(bool is_on) { side_by_side_->setChecked(is_on); }

private:
    void refresh() override;
    void show_map(const std::shared_ptr<const Heatmap>& map);
    void find_patterns();
    void align_timeline();
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

    bool has_rows() const { return plot_->map() != nullptr && plot_->map()->axis.rows() > 0; }
    /// The workspace's selection, narrowed to a part of the plot.
    Selection selection_of(double from, double to, std::size_t low_row, std::size_t high_row) const;
    void pick(QPointF point);
    void describe_cell(QPointF point);
    void forget_hover();
    void zoom(QPointF point, double steps, bool addresses);

    Timeline& timeline_;
    QCheckBox* side_by_side_ = new QCheckBox("Phases side by side");
    HeatmapPlot* plot_;
    HeatmapLegend* legend_;
    std::optional<std::pair<std::size_t, std::size_t>> hovered_cell_;
    LatestJob hover_job_;
    LatestJob pattern_job_;
    std::optional<Selection> patterns_asked_for_;
    QTimer resized_;
};

} // namespace memsample
