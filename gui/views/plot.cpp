#include "views/plot.hpp"

#include <qwt_plot_canvas.h>
#include <qwt_plot_layout.h>
#include <qwt_scale_draw.h>
#include <qwt_scale_widget.h>
#include <qwt_text_label.h>

#include <QApplication>
#include <QMouseEvent>
#include <QRubberBand>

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

QStringList Plot::axis_labels(QwtAxisId axis) const {
    QStringList labels;
    for (const double tick : axisScaleDiv(axis).ticks(QwtScaleDiv::MajorTick)) {
        labels.push_back(axisScaleDraw(axis)->label(tick).text());
    }
    return labels;
}

void Plot::drawItems(QPainter* painter, const QRectF& area, const QwtScaleMap maps[QwtAxis::AxisPositions]) const {
    if (draw) {
        painter->save();
        painter->setFont(font());
        painter->setPen(palette().color(QPalette::Text));
        draw({*painter, maps[QwtAxis::XBottom], maps[QwtAxis::YLeft], area});
        painter->restore();
    }
}

QPointF Plot::to_axes(QPointF pixel) const {
    return {invTransform(QwtAxis::XBottom, std::clamp<double>(pixel.x(), 0, canvas()->width())),
            invTransform(QwtAxis::YLeft, std::clamp<double>(pixel.y(), 0, canvas()->height()))};
}

bool Plot::eventFilter(QObject* watched, QEvent* event) {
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

QString seconds_label(double seconds) {
    return QString::number(seconds, 'g', 9) + " s";
}

} // namespace memsample
