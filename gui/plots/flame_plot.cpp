#include "plots/flame_plot.hpp"

#include "models/qt_text.hpp"

#include <QScrollBar>
#include <QTimer>

#include <cmath>

namespace memsample {

FlamePlot::FlamePlot(Workspace& workspace) : Plot("flame plot") {
    setAxisVisible(QwtAxis::YLeft, false);
    setAxisVisible(QwtAxis::XBottom, false);
    setContentsMargins({});
    scroller_->setWidget(this);
    scroller_->setWidgetResizable(true);
    draw = [this](const Canvas& surface) { draw_frames(surface); };
    on_click = [this](QPointF point) {
        if (const FlameFrame* const frame = frame_at(point)) {
            picked_ = frame;
            zoom_to(*frame);
            on_picked(*frame);
        }
    };
    // The first click of the two has moved the frames.
    on_double_click = [this, &workspace](QPointF /*point*/) {
        if (picked_ != nullptr && picked_->focus.line != 0) {
            workspace.lead_to("source", picked_->focus);
        }
    };
    on_hover = [this, &workspace](QPointF point) {
        const FlameFrame* const frame = frame_at(point);
        workspace.show_hint(frame != nullptr
                                ? frame->name + ": " + frame->amount + ". Click to zoom, or an outer frame to zoom out."
                                : "");
    };
    on_leave = [&workspace] { workspace.show_hint({}); };
}

void FlamePlot::set_frames(std::vector<FlameFrame> frames) {
    frames_ = std::move(frames);
    picked_ = nullptr;
    zoom_to(frames_.front());
    // The frames that most pass through, as at the start of a thread or in an interpreter, may scroll out of sight.
    constexpr double most = 0.6;
    constexpr int rows_beyond = 5;
    std::size_t stem = 0;
    for (const FlameFrame& frame : frames_) {
        stem = frame.weight >= most * frames_.front().weight ? std::max(stem, frame.depth) : stem;
    }
    QTimer::singleShot(0, this, [this, stem] {
        scroller_->verticalScrollBar()->setValue(
            (static_cast<int>(stem) + rows_beyond - scroller_->viewport()->height() / row_height()) * row_height());
    });
}

/// Frames too thin to see don't take rows.
void FlamePlot::zoom_to(const FlameFrame& frame) {
    constexpr double thinnest = 0.002;
    constexpr std::size_t most_rows = 500;
    std::size_t rows = 1;
    for (const FlameFrame& other : frames_) {
        const bool is_within = other.start >= frame.start && other.start < frame.start + frame.weight;
        rows = is_within && other.weight > thinnest * frame.weight ? std::max(rows, other.depth + 1) : rows;
    }
    setMinimumHeight(static_cast<int>(std::min(rows, most_rows)) * row_height());
    setAxisScale(QwtAxis::XBottom, frame.start, frame.start + std::max(frame.weight, 1.0));
    replot();
}

void FlamePlot::resizeEvent(QResizeEvent* event) {
    setAxisScale(QwtAxis::YLeft, ratio(height(), row_height()), 0);
    Plot::resizeEvent(event);
    replot();
}

const FlameFrame* FlamePlot::frame_at(QPointF point) const {
    const auto found = std::ranges::find_if(frames_, [&](const FlameFrame& frame) {
        return std::floor(point.y()) == static_cast<double>(frame.depth) && point.x() >= frame.start &&
               point.x() < frame.start + frame.weight;
    });
    return found != frames_.end() ? &*found : nullptr;
}

void FlamePlot::draw_frames(const Canvas& surface) const {
    QPainter& painter = surface.painter;
    for (const FlameFrame& frame : frames_) {
        const auto row = static_cast<double>(frame.depth);
        const QRectF box = surface.box(frame.start, row + 1, frame.start + frame.weight, row)
                               .intersected(surface.area)
                               .adjusted(0, 0, -1, -1);
        if (box.width() < 0.5) {
            continue;
        }
        const std::size_t hash = qHash(frame.name, 0);
        const QColor warm =
            QColor::fromHsv(static_cast<int>(18 + hash % 30), static_cast<int>(80 + hash / 30 % 70), 245);
        painter.fillRect(box, frame.depth == 0 ? QColor(Qt::lightGray) : warm);
        painter.setPen(Qt::black);
        if (&frame == picked_) {
            painter.drawRect(box.adjusted(1, 0, -1, -1));
        }
        if (box.width() > 4 * fontMetrics().averageCharWidth()) {
            painter.drawText(box.adjusted(3, 0, -3, 0), Qt::AlignVCenter,
                             fontMetrics().elidedText(frame.name + ": " + frame.amount, Qt::ElideRight,
                                                      static_cast<int>(box.width()) - 6));
        }
    }
}

} // namespace memsample
