#include "plots/time_plot.hpp"

#include "widgets/colours.hpp"

#include <qwt_scale_engine.h>

#include <cmath>

namespace memsample {
namespace {

constexpr int tick_length = 4;

} // namespace

TimePlot::TimePlot(const char* object_name, int top_lines, int bottom_lines) : Plot(object_name) {
    constexpr int right_margin = 14;
    setAxisVisible(QwtAxis::YLeft, false);
    setAxisVisible(QwtAxis::XBottom, false);
    const auto room_for = [this](int lines) {
        return lines > 0 ? lines * fontMetrics().height() + tick_length + 2 : 1;
    };
    margins_ = {gutter(), room_for(top_lines), right_margin, room_for(bottom_lines)};
    setContentsMargins(margins_);
}

QList<double> TimePlot::time_ticks() const {
    const QwtScaleDiv& scale = axisScaleDiv(QwtAxis::XBottom);
    const int most = std::max(canvas()->width() / (13 * fontMetrics().averageCharWidth()), 2);
    return QwtLinearScaleEngine()
        .divideScale(scale.lowerBound(), scale.upperBound(), most, 0)
        .ticks(QwtScaleDiv::MajorTick);
}

void TimePlot::draw_time_ticks(QPainter& painter, Qt::Edge edge) const {
    const QRect area = canvas()->geometry();
    const QList<double> ticks = time_ticks();
    // Deep in a long run, the ticks differ only in their last digits.
    const double step = ticks.size() > 1 ? ticks[1] - ticks[0] : 1;
    const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(step) - 1e-6)));
    const int base = edge == Qt::TopEdge ? area.top() - tick_length : area.bottom() + 1;
    const int text_base =
        edge == Qt::TopEdge ? base - fontMetrics().descent() : base + tick_length + fontMetrics().ascent();
    painter.setPen(quiet_text_colour(palette()));
    for (const double tick : ticks) {
        const QString text = QString::number(tick, 'f', tick != 0 ? decimals : 0) + " s";
        const int wide = fontMetrics().horizontalAdvance(text);
        const auto x = static_cast<int>(std::round(x_of(tick)));
        painter.drawLine(x, base, x, base + tick_length - 1);
        painter.drawText(std::min(x - wide / 2, width() - wide - 1), text_base, text);
    }
}

void TimePlot::resizeEvent(QResizeEvent* event) {
    margins_.setLeft(gutter());
    setContentsMargins(margins_);
    Plot::resizeEvent(event);
}

void TimePlot::paintEvent(QPaintEvent* event) {
    Plot::paintEvent(event);
    QPainter painter(this);
    draw_margins(painter);
}

} // namespace memsample
