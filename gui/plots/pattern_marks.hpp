#pragma once

#include "analysis/access_patterns.hpp"

#include <QPainter>

namespace memsample {

// A sample's mark shows which way its instruction was moving, since sparse samples of a sweep and of a scatter can lie
// alike. Each pattern has its own shape and its own colour.

QColor pattern_colour(const AccessPattern& pattern, const QPalette& palette);
/// A `scale` of 1 suits a picture of a few hundred.
void draw_pattern_mark(QPainter& painter, QPointF place, const AccessPattern& pattern, const QPalette& palette,
                       double scale = 1);

} // namespace memsample
