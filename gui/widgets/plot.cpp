#include "widgets/plot.hpp"

#include "support/units.hpp"

#include <qwt_plot_canvas.h>
#include <qwt_plot_layout.h>
#include <qwt_scale_draw.h>
#include <qwt_scale_widget.h>
#include <qwt_text_label.h>

#include <QApplication>
#include <QMouseEvent>
#include <QRubberBand>

#include <bit>

namespace memsample {
namespace {

class LabelledScale : public QwtScaleDraw {
public:
    explicit LabelledScale(std::function<QString(double)> text_at) : text_at_(std::move(text_at)) {}
    QwtText label(double value) const override {
        QwtText text(text_at_(value), QwtText::PlainText);
        text.setRenderFlags(alignment() == LeftScale ? Qt::AlignRight : Qt::AlignCenter);
        return text;
    }

private:
    std::function<QString(double)> text_at_;
};

} // namespace

Plot::Plot(const char* object_name) {
    setObjectName(object_name);
    auto* const surface = new QwtPlotCanvas;
    surface->setFrameStyle(QFrame::NoFrame);
    surface->setBackgroundRole(QPalette::Base);
    surface->setMouseTracking(true);
    surface->setCursor(Qt::ArrowCursor);
    surface->setPaintAttribute(QwtPlotCanvas::BackingStore, false);
    setCanvas(surface);
    band_ = new QRubberBand(QRubberBand::Rectangle, surface);
    plotLayout()->setAlignCanvasToScales(true);
    setContentsMargins(4, 4, 8, 4);
    for (int axis = 0; axis < QwtAxis::AxisPositions; ++axis) {
        setAxisFont(axis, font());
        axisWidget(axis)->setMargin(0);
    }
}

void Plot::set_heading(const QString& text) {
    QFont bold = font();
    bold.setBold(true);
    titleLabel()->setFont(bold);
    setTitle(QwtText(text, QwtText::PlainText));
}

void Plot::set_axis_title(QwtAxisId axis, const QString& text) {
    QwtText words(text, QwtText::PlainText);
    words.setFont(font());
    setAxisTitle(axis, words);
}

void Plot::set_axis(QwtAxisId axis, double from, double to, std::function<QString(double)> label) {
    setAxisScaleDraw(axis, new LabelledScale(std::move(label)));
    setAxisScale(axis, from, to);
}

void Plot::set_axis(QwtAxisId axis, double from, double to, const std::map<double, QString>& labels) {
    QList<double> ticks;
    for (const auto& [place, text] : labels) {
        ticks.push_back(place);
    }
    setAxisScaleDraw(axis, new LabelledScale([labels](double value) {
                         return labels.contains(value) ? labels.at(value) : QString();
                     }));
    setAxisScaleDiv(axis, QwtScaleDiv(from, to, {}, {}, ticks));
}

void Plot::replot() {
    // Qwt lays a plot out anew only when an axis's ticks change, and not when their labels or its range alone do.
    updateAxes();
    updateLayout();
    QwtPlot::replot();
    update();
    for (int axis = 0; axis < QwtAxis::AxisPositions; ++axis) {
        QResizeEvent resized(axisWidget(axis)->size(), axisWidget(axis)->size());
        QApplication::sendEvent(axisWidget(axis), &resized);
        axisWidget(axis)->update();
    }
}

void Plot::drawItems(QPainter* painter, const QRectF& area, const QwtScaleMap maps[QwtAxis::AxisPositions]) const {
    if (draw) {
        painter->save();
        painter->setFont(font());
        painter->setPen(palette().color(QPalette::Text));
        draw({*painter, maps[QwtAxis::XBottom], maps[QwtAxis::YLeft], area, palette()});
        painter->restore();
    }
}

QPointF Plot::to_axes(QPointF pixel) const {
    return {invTransform(QwtAxis::XBottom, std::clamp<double>(pixel.x(), 0, canvas()->width())),
            invTransform(QwtAxis::YLeft, std::clamp<double>(pixel.y(), 0, canvas()->height()))};
}

bool Plot::eventFilter(QObject* watched, QEvent* event) {
    if (watched == canvas() && event->type() == QEvent::Leave && on_leave) {
        on_leave();
    }
    if (watched != canvas() || !event->isSinglePointEvent()) {
        return QwtPlot::eventFilter(watched, event);
    }
    const auto& mouse = static_cast<const QSinglePointEvent&>(*event);
    const QPointF pixel = mouse.position();
    const bool drags =
        pressed_at_ && on_drag && (pixel - *pressed_at_).manhattanLength() >= QApplication::startDragDistance();
    if (event->type() == QEvent::Wheel && on_wheel) {
        on_wheel(to_axes(pixel), static_cast<const QWheelEvent&>(mouse).angleDelta().y() / 120.0,
                 mouse.modifiers().testFlag(Qt::ControlModifier));
    } else if (event->type() == QEvent::MouseButtonPress && mouse.button() == Qt::LeftButton) {
        pressed_at_ = pixel;
    } else if (event->type() == QEvent::MouseButtonDblClick && on_double_click) {
        on_double_click(to_axes(pixel));
    } else if (event->type() == QEvent::MouseMove && drags) {
        band_->setGeometry(QRectF(*pressed_at_, pixel).normalized().toRect());
        band_->show();
    } else if (event->type() == QEvent::MouseMove && on_hover) {
        on_hover(to_axes(pixel));
    } else if (event->type() == QEvent::MouseButtonRelease && pressed_at_) {
        band_->hide();
        const QPointF start = to_axes(*std::exchange(pressed_at_, std::nullopt));
        if (drags) {
            on_drag(QRectF(start, to_axes(pixel)).normalized());
        } else if (on_click) {
            on_click(start);
        }
    }
    return QwtPlot::eventFilter(watched, event);
}

void draw_legend(const Canvas& surface, const std::vector<std::pair<QColor, QString>>& entries) {
    const QFontMetrics metrics = surface.painter.fontMetrics();
    const int line = metrics.height();
    QPointF place = surface.area.topLeft() + QPointF(6, 3);
    for (const auto& [colour, name] : entries) {
        surface.painter.fillRect(QRectF(place + QPointF(0, 3), QSizeF(line - 5, line - 5)), colour);
        surface.painter.drawText(place + QPointF(line, metrics.ascent()), name);
        place.rx() += 2 * line + metrics.horizontalAdvance(name);
    }
}

std::map<double, QString> size_ticks(std::uint64_t from, std::uint64_t to, int most) {
    const std::uint64_t step =
        std::bit_ceil(std::max<std::uint64_t>((to - from) / static_cast<std::uint64_t>(std::max(most, 2)), 1));
    std::map<double, QString> ticks;
    for (std::uint64_t count = from / step + (from % step != 0 ? 1 : 0); count <= to / step; ++count) {
        // The unit is one in which every tick is a short, exact number.
        std::size_t unit = 0;
        constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
        while (unit + 1 < units.size() && step >> (10 * unit) >= 512) {
            ++unit;
        }
        const double amount = ratio(count * step, std::uint64_t{1} << (10 * unit));
        ticks[static_cast<double>(count * step)] =
            count == 0 ? "0" : QString::number(amount, 'g', 12) + " " + units.at(unit);
    }
    return ticks;
}

QString seconds_label(double seconds) {
    return QString::number(seconds, 'g', 9) + " s";
}

} // namespace memsample
