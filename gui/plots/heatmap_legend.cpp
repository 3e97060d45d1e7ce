#include "plots/heatmap_legend.hpp"

#include "models/qt_text.hpp"
#include "plots/pattern_marks.hpp"
#include "report/pattern_view.hpp"
#include "widgets/colours.hpp"

#include <cmath>

namespace memsample {
namespace {

constexpr int legend_gap = 14;

QString round_amount(double weight, Unit unit) {
    const std::vector<const char*> names =
        unit == Unit::time ? std::vector{" ns", " µs", " ms", " s"} : std::vector{"", "k", "M", "G"};
    const std::size_t thousands =
        std::min(static_cast<std::size_t>(std::log10(std::max(weight, 1.0)) / 3 + 1e-9), names.size() - 1);
    return QString::number(weight / std::pow(1000, thousands), 'g', 6) + names[thousands];
}

} // namespace

std::map<double, QString> heat_ticks(std::pair<double, double> range, Unit unit) {
    constexpr double most_ticks = 3;
    const double low = range.first / std::log(10.0);
    const double high = range.second / std::log(10.0);
    const std::vector<double> factors = high - low < 2 ? std::vector<double>{1, 3} : std::vector<double>{1};
    const int step = static_cast<int>(std::ceil((high - low) / most_ticks));
    std::map<double, QString> ticks;
    for (auto decade = static_cast<int>(std::floor(low)); decade <= high; decade += step) {
        for (const double factor : factors) {
            if (const double place = (decade + std::log10(factor) - low) / (high - low);
                place > -1e-9 && place < 1 + 1e-9) {
                ticks[place] = round_amount(factor * std::pow(10, decade), unit);
            }
        }
    }
    return ticks;
}

HeatmapLegend::HeatmapLegend(const HeatmapPlot& plot) : plot_(plot) {
    setObjectName("legend");
    setFixedHeight(fontMetrics().height() + 8);
}

int HeatmapLegend::draw_text(QPainter& painter, int x, const QString& text) const {
    painter.setPen(palette().color(QPalette::WindowText));
    painter.drawText(QRect(x, 0, width() - x, height()), Qt::AlignVCenter,
                     fontMetrics().elidedText(text, Qt::ElideRight, width() - x));
    return x + fontMetrics().horizontalAdvance(text);
}

int HeatmapLegend::draw_scale(QPainter& painter, int x, std::pair<double, double> range) const {
    const Heatmap& map = *plot_.map();
    const Unit unit = map.streams.unit;
    x = draw_text(painter, x, shown(fmt::format("{} in a cell ", unit == Unit::time ? "time" : name_of(unit))));
    const QRect bar(x + 2, 2, 30 * fontMetrics().averageCharWidth(), height() - 4);
    QLinearGradient shades(bar.topLeft(), bar.topRight());
    for (const double heat : {0.0, 0.25, 0.5, 0.75, 1.0}) {
        shades.setColorAt(heat, heat_colour(heat, palette()));
    }
    painter.fillRect(bar, shades);
    // Nothing tells how far off one cell of a preview is, so its scale has no figures.
    int free_from = bar.left();
    for (const auto& [place, text] : map.is_preview ? std::map<double, QString>() : heat_ticks(range, unit)) {
        const int tick = bar.left() + static_cast<int>(place * (bar.width() - 1));
        const int wide = fontMetrics().horizontalAdvance(text) + 4;
        const int left = tick + wide <= bar.right() ? tick + 3 : tick - wide + 1;
        if (left >= free_from) {
            painter.setPen(qGray(heat_colour(ratio(left + wide / 2 - bar.left(), bar.width()), palette())) > 135
                               ? Qt::black
                               : Qt::white);
            painter.drawLine(tick, bar.top(), tick, bar.bottom());
            painter.drawText(QRect(left, 0, wide, height()), Qt::AlignVCenter, text);
            free_from = left + wide + 2;
        }
    }
    return bar.right() + legend_gap;
}

int HeatmapLegend::draw_marks(QPainter& painter, int x) const {
    constexpr int mark_width = 14;
    std::map<std::pair<Movement, bool>, std::pair<std::size_t, AccessPattern>> kinds;
    for (const auto& [band, dots] : plot_.map()->dots) {
        for (const HeatDot& dot : dots) {
            const AccessPattern pattern = plot_.pattern_of(dot);
            ++kinds
                  .try_emplace({pattern.movement, pattern.is_known}, 0,
                               AccessPattern{pattern.movement, 0, pattern.is_known})
                  .first->second.first;
        }
    }
    std::multimap<std::size_t, AccessPattern, std::greater<>> by_count;
    for (const auto& [kind, counted] : kinds) {
        by_count.insert(counted);
    }
    x = by_count.empty() ? x : draw_text(painter, x, "one sample: ");
    painter.setRenderHint(QPainter::Antialiasing);
    for (const auto& [count, pattern] : by_count) {
        const QString name = shown(pattern_name(pattern));
        if (x + mark_width + fontMetrics().horizontalAdvance(name) > width()) {
            break;
        }
        draw_pattern_mark(painter, QPointF(x + mark_width / 2.0, height() / 2.0), pattern, palette());
        x = draw_text(painter, x + mark_width + 1, name) + legend_gap / 2;
    }
    return x;
}

void HeatmapLegend::paintEvent(QPaintEvent* /*event*/) {
    if (plot_.map() == nullptr || plot_.map()->axis.rows() == 0) {
        return;
    }
    QPainter painter(this);
    int x = 6;
    if (plot_.map()->is_preview) {
        x = draw_text(painter, x, "Preview, from a part drawn at random:") + legend_gap;
    }
    if (const auto range = plot_.heat_range()) {
        x = draw_scale(painter, x, *range);
    }
    if (const Range span = plot_.map()->time.span(); any_touches(plot_.unobserved(), span.begin, span.end - 1)) {
        const QRect swatch(x, 4, height(), height() - 8);
        painter.setPen(rule_colour(palette()));
        painter.setBrush(hatching(palette()));
        painter.drawRect(swatch);
        x = draw_text(painter, swatch.right() + 6, "not observed") + legend_gap;
    }
    draw_marks(painter, x);
}

} // namespace memsample
