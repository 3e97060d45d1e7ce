#pragma once

#include "analysis/layout/heatmap.hpp"
#include "analysis/phases/phases.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// Draws a heatmap, with objects named on its axis. Every band is at least tall enough to see and to label.
class HeatmapPlot : public Plot {
public:
    HeatmapPlot();

    /// As much as the plot's present size can show.
    HeatmapShape shape() const;
    /// `phases` may be null, unless they are side by side.
    void set_map(const Profile& profile, const Phases* phases, Heatmap map);
    /// Null until one is set.
    const Heatmap* map() const { return map_.columns > 0 ? &map_ : nullptr; }

    // From the axes' units. The map must have rows.
    double place_at(double x) const;
    std::size_t row_at(double y) const;

private:
    bool is_side_by_side() const { return map_.time.sections().front().phase != 0; }
    void paint_cells();
    void label_addresses(const Profile& profile);
    void label_times(const Phases* phases);
    void draw_map(const Canvas& surface) const;

    Heatmap map_;
    QImage cells_;
    std::vector<double> band_edges_; ///< on the y axis: each band's bottom, then the last one's top
    double left_ = 0;
    double right_ = 1;
};

} // namespace memsample
