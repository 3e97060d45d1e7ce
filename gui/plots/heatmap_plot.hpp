#pragma once

#include "models/workspace.hpp"
#include "plots/heatmap_labels.hpp"
#include "plots/time_plot.hpp"

namespace memsample {

/// Draws a heatmap: cells where samples are many, a mark for each where they are few, and hatching where nothing
/// looked.
class HeatmapPlot : public TimePlot {
public:
    explicit HeatmapPlot(Workspace& workspace);

    /// As much as the plot's present size can show. It is the same for sizes that are nearly so.
    HeatmapShape shape() const;
    void set_map(std::shared_ptr<const Heatmap> map);
    /// They name the patterns, and give the marks their shapes. The phases must be known, unless they are null.
    void set_patterns(std::shared_ptr<const PatternMap> patterns);
    /// Null until one is set.
    const Heatmap* map() const { return map_.get(); }
    const HeatmapBands& bands() const { return bands_; }
    const std::vector<PatternLabel>& labels() const { return labels_; }
    const std::vector<Range>& unobserved() const { return unobserved_; }
    bool is_side_by_side() const { return map_ && map_->time.sections().front().phase != 0; }
    /// The logarithms of the weights at the ends of the colour scale; none if no band has cells.
    std::optional<std::pair<double, double>> heat_range() const { return heat_range_; }
    AccessPattern pattern_of(const HeatDot& dot) const;

    // From the axes' units.
    double place_at(double x) const;
    const PatternLabel* label_at(QPointF point) const;

private:
    void arrange();
    void paint_cells();
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

    double x_at(double place) const { return left_ + place * (right_ - left_); }
    void draw_map(const Canvas& surface) const;
    void draw_unobserved(const Canvas& surface) const;
    void draw_band(const Canvas& surface, std::size_t index) const;
    void draw_dividers(const Canvas& surface) const;
    void draw_margins(QPainter& painter) const override;
    void draw_phase_names(QPainter& painter) const;

    Workspace& workspace_;
    std::shared_ptr<const Heatmap> map_;
    std::shared_ptr<const PatternMap> patterns_;
    HeatmapBands bands_;
    std::vector<PatternLabel> labels_;
    std::vector<Range> unobserved_;
    std::optional<std::pair<double, double>> heat_range_;
    QImage cells_;
    double left_ = 0;
    double right_ = 1;
};

} // namespace memsample
