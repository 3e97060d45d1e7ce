#pragma once

#include "models/workspace.hpp"
#include "widgets/plot.hpp"

#include <QScrollArea>

namespace memsample {

/// One box of a flame graph.
struct FlameFrame {
    std::size_t depth = 0;
    double start = 0;
    double weight = 0;
    QString name;
    QString amount;
    Focus focus; ///< its line
};

/// Call chains from the outermost down, each as wide as its weight. A click zooms in, or on an outer frame back out.
class FlamePlot : public Plot {
public:
    explicit FlamePlot(Workspace& workspace);

    /// The first is the root.
    void set_frames(std::vector<FlameFrame> frames);
    const std::vector<FlameFrame>& frames() const { return frames_; }
    /// It holds the plot, and scrolls where the chains are deep.
    QScrollArea* scroller() const { return scroller_; }

    std::function<void(const FlameFrame&)> on_picked = [](const FlameFrame&) {};

private:
    int row_height() const { return fontMetrics().height() + 4; }
    void zoom_to(const FlameFrame& frame);
    const FlameFrame* frame_at(QPointF point) const;
    void draw_frames(const Canvas& surface) const;
    void resizeEvent(QResizeEvent* event) override;

    QScrollArea* scroller_ = new QScrollArea;
    std::vector<FlameFrame> frames_;
    const FlameFrame* picked_ = nullptr;
};

} // namespace memsample
