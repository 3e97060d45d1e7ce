#pragma once

#include "plots/heatmap_plot.hpp"

namespace memsample {

/// One line that explains what a heatmap has: its marks, its colours and its hatching.
class HeatmapLegend : public QWidget {
public:
    explicit HeatmapLegend(const HeatmapPlot& plot);

private:
    void paintEvent(QPaintEvent* event) override;
    // Each draws from `x` on, and returns where it ends.
    int draw_text(QPainter& painter, int x, const QString& text) const;
    int draw_scale(QPainter& painter, int x, std::pair<double, double> range) const;
    int draw_marks(QPainter& painter, int x) const;

    const HeatmapPlot& plot_;
};

/// Round weights between two logarithms, by their place from 0 to 1.
std::map<double, QString> heat_ticks(std::pair<double, double> range, Unit unit);

} // namespace memsample
