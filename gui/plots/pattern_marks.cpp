#include "plots/pattern_marks.hpp"

#include "widgets/colours.hpp"

namespace memsample {

QColor pattern_colour(const AccessPattern& pattern, const QPalette& palette) {
    const auto by_theme = [&](QRgb on_light, QRgb on_dark) { return QColor(is_dark(palette) ? on_dark : on_light); };
    switch (pattern.movement) {
    case Movement::stream:
        return by_theme(0x008a64, 0x35d0a0);
    case Movement::column:
        return by_theme(0xc96a00, 0xffae3c);
    case Movement::strided:
        return by_theme(0x0072b2, 0x6cbef5);
    case Movement::links:
        return by_theme(0x6a3fc0, 0xb9a0ff);
    case Movement::fixed:
        break;
    case Movement::scattered:
        if (pattern.is_known) {
            return by_theme(0xb5407f, 0xf08fc3);
        }
    }
    return by_theme(0x555b63, 0xb4bac2);
}

void draw_pattern_mark(QPainter& painter, QPointF place, const AccessPattern& pattern, const QPalette& palette,
                       double scale) {
    const QColor colour = pattern_colour(pattern, palette);
    const auto stroke = [&](double right, double up) {
        painter.drawLine(place - scale * QPointF(right, -up), place + scale * QPointF(right, -up));
    };
    painter.setPen(QPen(colour, std::max(1.6 * scale, 1.0)));
    painter.setBrush(Qt::NoBrush);
    switch (pattern.movement) {
    case Movement::stream:
        return stroke(4.5, pattern.stride < 0 ? -6 : 6);
    case Movement::column:
        return stroke(0, 6.5);
    case Movement::fixed:
        return stroke(3.5, 0);
    case Movement::strided:
        stroke(3, 3);
        return stroke(3, -3);
    case Movement::links:
        return painter.drawEllipse(place, 2.6 * scale, 2.6 * scale);
    case Movement::scattered:
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour);
        return painter.drawEllipse(place, std::max(2.3 * scale, 1.2), std::max(2.3 * scale, 1.2));
    }
}

} // namespace memsample
