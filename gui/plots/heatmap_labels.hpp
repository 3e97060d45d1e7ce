#pragma once

#include "analysis/access_patterns.hpp"
#include "plots/heatmap_bands.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// The name of what one band's object undergoes in one phase, and where it is drawn.
struct PatternLabel {
    QString text;
    PhasePattern pattern;
    Id object = 0;
    QRectF region; ///< of the samples that it is about
    QRectF box;
};

/// Each band gets one for each phase in which it has samples, as far as they find room. Narrow phases that are
/// alike share one. `area` is the canvas.
std::vector<PatternLabel> place_pattern_labels(const Heatmap& map, const HeatmapBands& bands, const Phases& phases,
                                               const PatternMap& patterns, const QRectF& area,
                                               const QFontMetrics& metrics);

void draw_pattern_label(const Canvas& surface, const PatternLabel& label);

} // namespace memsample
