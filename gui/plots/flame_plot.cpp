#include "plots/flame_plot.hpp"

#include "models/qt_text.hpp"
#include "widgets/colours.hpp"

namespace memsample {

FlamePlot::FlamePlot(const HeapChains& chains) : Plot("flame plot"), chains_(chains) {
    setAxisVisible(QwtAxis::YLeft, false);
    setAxisVisible(QwtAxis::XBottom, false);
    draw = [this](const Canvas& surface) { draw_flames(surface); };
    on_click = [this](QPointF point) {
        if (const Flame* const flame = flame_at(point)) {
            zoom_to(*flame);
        }
    };
    on_hover = [this](QPointF point) {
        const Flame* const flame = flame_at(point);
        setToolTip(flame != nullptr ? plain_tip(shown(text_of(*flame))) : "");
    };
}

void FlamePlot::set_flames(std::vector<Flame> flames, std::function<std::string(double)> amount_text) {
    flames_ = std::move(flames);
    amount_text_ = std::move(amount_text);
    zoom_to(flames_.front());
}

/// Frames too thin to see don't take rows.
void FlamePlot::zoom_to(const Flame& flame) {
    constexpr std::size_t fewest_rows = 7;
    std::size_t rows = fewest_rows;
    for (const Flame& other : flames_) {
        const bool is_within = other.start >= flame.start && other.start < flame.start + flame.weight;
        rows = is_within && other.weight > flame.weight / 100 ? std::max(rows, other.depth + 1) : rows;
    }
    setAxisScale(QwtAxis::XBottom, flame.start, flame.start + std::max(flame.weight, 1.0));
    // Of the frames that nearly all pass through, as in an interpreter, only the last are worth their room.
    std::size_t stem = 0;
    for (const Flame& other : flames_) {
        stem = other.weight >= 0.97 * flames_.front().weight ? std::max(stem, other.depth) : stem;
    }
    const std::size_t first =
        std::min({rows - fewest_rows, stem - std::min<std::size_t>(stem, 1), flame.depth > 0 ? flame.depth - 1 : stem});
    setAxisScale(QwtAxis::YLeft, static_cast<double>(rows), static_cast<double>(first));
    replot();
}

const Flame* FlamePlot::flame_at(QPointF point) const {
    const auto found = std::ranges::find_if(flames_, [&](const Flame& flame) {
        return std::floor(point.y()) == static_cast<double>(flame.depth) && point.x() >= flame.start &&
               point.x() < flame.start + flame.weight;
    });
    return found != flames_.end() ? &*found : nullptr;
}

std::string FlamePlot::text_of(const Flame& flame) const {
    return fmt::format("{}: {}", flame.depth == 0 ? "all" : chains_.place(flame.chain).describe(),
                       amount_text_(flame.weight));
}

void FlamePlot::draw_flames(const Canvas& surface) const {
    QPainter& painter = surface.painter;
    QFont fitting = font();
    fitting.setPixelSize(
        std::clamp(static_cast<int>(surface.box(0, 0, 1, 1).height()) - 2, 8, std::max(fontInfo().pixelSize(), 8)));
    painter.setFont(fitting);
    const QFontMetrics metrics(fitting);
    for (const Flame& flame : flames_) {
        const auto row = static_cast<double>(flame.depth);
        const QRectF box = surface.box(flame.start, row + 1, flame.start + flame.weight, row)
                               .intersected(surface.area)
                               .adjusted(0, 0, -1, -1);
        if (box.width() < 0.5) {
            continue;
        }
        const std::size_t hash = std::hash<std::string>()(chains_.place(flame.chain).label());
        painter.fillRect(box, flame.depth == 0 ? QColor(Qt::lightGray)
                                               : QColor::fromHsv(static_cast<int>(18 + hash % 30),
                                                                 static_cast<int>(90 + hash / 30 % 70), 245));
        if (box.height() >= metrics.ascent() && box.width() > 4 * metrics.averageCharWidth()) {
            painter.setPen(Qt::black);
            painter.drawText(
                box.adjusted(3, 0, -3, 0), Qt::AlignVCenter | Qt::TextDontClip,
                metrics.elidedText(shown(text_of(flame)), Qt::ElideRight, static_cast<int>(box.width()) - 6));
        }
    }
}

} // namespace memsample
