#pragma once

#include <qwt_plot.h>
#include <qwt_scale_map.h>
#include <qwt_text.h>

#include <QPainter>

#include <functional>
#include <map>
#include <optional>

class QRubberBand;

namespace memsample {

/// What a plot's contents are drawn with, on screen and in exports alike.
struct Canvas {
    QPainter& painter;
    const QwtScaleMap& x_map;
    const QwtScaleMap& y_map;
    QRectF area;
    const QPalette& palette;

    QPointF at(double x, double y) const { return {x_map.transform(x), y_map.transform(y)}; }
    QRectF box(double left, double bottom, double right, double top) const {
        return QRectF(at(left, top), at(right, bottom)).normalized();
    }
};

/// Qwt's axes, titles and rendering around contents that a function draws. Mouse events come in the axes' units.
class Plot : public QwtPlot {
public:
    explicit Plot(const char* object_name);

    void set_heading(const QString& text);
    void set_axis_title(QwtAxisId axis, const QString& text);
    /// Ticks where Qwt chooses, named by a function.
    void set_axis(QwtAxisId axis, double from, double to, std::function<QString(double)> label);
    /// Ticks at these places only.
    void set_axis(QwtAxisId axis, double from, double to, const std::map<double, QString>& labels);

    std::function<void(const Canvas&)> draw;
    std::function<void(QRectF)> on_drag;
    std::function<void(QPointF)> on_click;
    std::function<void(QPointF)> on_double_click;
    std::function<void(QPointF)> on_hover;
    std::function<void()> on_leave;
    /// With steps towards the user, or away, and whether Ctrl is down.
    std::function<void(QPointF, double steps, bool control)> on_wheel;

    void replot() override;
    void drawItems(QPainter* painter, const QRectF& area,
                   const QwtScaleMap maps[QwtAxis::AxisPositions]) const override;
    bool eventFilter(QObject* watched, QEvent* event) override;
    QSize sizeHint() const override { return {400, 240}; }
    QSize minimumSizeHint() const override { return {160, 90}; }

private:
    QPointF to_axes(QPointF pixel) const;

    QRubberBand* band_;
    std::optional<QPointF> pressed_at_;
};

/// In one line, at the top of the canvas.
void draw_legend(const Canvas& surface, const std::vector<std::pair<QColor, QString>>& entries);

/// At most about so many round sizes from `from` to `to`, with their names.
std::map<double, QString> size_ticks(std::uint64_t from, std::uint64_t to, int most);

/// Seconds, with as many digits as the tick needs.
QString seconds_label(double seconds);

} // namespace memsample
