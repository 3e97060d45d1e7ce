#pragma once

#include "support/range.hpp"
#include "support/units.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// A plot over the session's time. All have the same margins, so that those above each other share an axis.
class TimePlot : public Plot {
protected:
    /// `bottom_lines` of text stand below the canvas.
    TimePlot(const char* object_name, int top_lines, int bottom_lines);

    /// The room for names, left of the canvas.
    int gutter() const { return std::max(31 * fontMetrics().averageCharWidth(), width() / 6); }
    int margins_height() const { return margins_.top() + margins_.bottom(); }
    /// Round times on the x axis, which must be in seconds.
    QList<double> time_ticks() const;
    void draw_time_ticks(QPainter& painter, Qt::Edge edge) const;
    /// Draws around the canvas.
    virtual void draw_margins(QPainter& painter) const = 0;

    // From the axes' units to the widget's pixels.
    double x_of(double x) const { return canvas()->x() + transform(QwtAxis::XBottom, x); }
    double y_of(double y) const { return canvas()->y() + transform(QwtAxis::YLeft, y); }

    void resizeEvent(QResizeEvent* event) override;

private:
    void paintEvent(QPaintEvent* event) override;

    QMargins margins_;
};

/// Nanoseconds, from a place on a time axis.
inline std::uint64_t to_elapsed(double seconds) {
    return static_cast<std::uint64_t>(std::clamp(seconds, 0.0, 1e10) * 1e9);
}

/// The time that a drag on such an axis covers.
inline Range dragged_time(const QRectF& area) {
    return {to_elapsed(area.left()), to_elapsed(area.right()) + 1};
}

} // namespace memsample
