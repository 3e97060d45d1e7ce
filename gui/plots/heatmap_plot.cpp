#include "plots/heatmap_plot.hpp"

#include "models/qt_text.hpp"
#include "plots/pattern_marks.hpp"
#include "widgets/colours.hpp"

#include <QEvent>

#include <cmath>

namespace memsample {

HeatmapPlot::HeatmapPlot(Workspace& workspace) : TimePlot("heatmap plot", 0, 1), workspace_(workspace) {
    setAxisScale(QwtAxis::YLeft, 0, 1);
    draw = [this](const Canvas& surface) { draw_map(surface); };
    workspace.on_survey.add([this] { arrange(); });
}

HeatmapShape HeatmapPlot::shape() const {
    constexpr int step = 64;
    const auto wide = static_cast<std::size_t>(std::max(contentsRect().width() / step, 4) * step);
    const auto tall = static_cast<std::size_t>(std::max(contentsRect().height() / step, 2) * step);
    return {.columns = wide / 2,
            .rows = tall / 2,
            .named_bands = std::max<std::size_t>(tall / static_cast<std::size_t>(3 * fontMetrics().height()), 4),
            .fits_samples = true};
}

void HeatmapPlot::set_map(std::shared_ptr<const Heatmap> map) {
    map_ = std::move(map);
    left_ = is_side_by_side() ? 0 : to_seconds(map_->time.span().begin);
    right_ = is_side_by_side() ? 1 : to_seconds(map_->time.span().end);
    setAxisScale(QwtAxis::XBottom, left_, right_);
    paint_cells();
    arrange();
}

void HeatmapPlot::set_patterns(std::shared_ptr<const PatternMap> patterns) {
    if (patterns != patterns_) {
        patterns_ = std::move(patterns);
        arrange();
    }
}

void HeatmapPlot::arrange() {
    if (!map_) {
        return;
    }
    const Profile& profile = *workspace_.profile();
    bands_ = HeatmapBands(profile, map_->axis, ratio(canvas()->height(), fontMetrics().height()));
    unobserved_ =
        unobserved_times(profile, *map_, workspace_.activity() != nullptr ? *workspace_.activity() : RunActivity{});
    labels_.clear();
    if (patterns_) {
        labels_ =
            place_pattern_labels(*map_, bands_, *workspace_.phases(), *patterns_, canvas()->rect(), fontMetrics());
    }
    replot();
}

void HeatmapPlot::resizeEvent(QResizeEvent* event) {
    TimePlot::resizeEvent(event);
    arrange();
}

void HeatmapPlot::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange && map_) {
        paint_cells();
    }
    TimePlot::changeEvent(event);
}

void HeatmapPlot::paint_cells() {
    const auto heat_of = [](const HeatCell& cell) { return std::log(std::max(cell.weight, 1.0)); };
    const auto for_each_cell = [this](auto visit) {
        for (std::size_t index = 0; index < map_->axis.bands().size(); ++index) {
            const Band& band = map_->axis.bands()[index];
            for (std::size_t row = band.first_row; row < band.first_row + band.rows && !map_->dots.contains(index);
                 ++row) {
                for (std::size_t column = 0; column < map_->columns; ++column) {
                    if (map_->at(row, column).samples > 0) {
                        visit(row, column, map_->at(row, column));
                    }
                }
            }
        }
    };
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for_each_cell([&](std::size_t /*row*/, std::size_t /*column*/, const HeatCell& cell) {
        low = cell.weight > 0 ? std::min(low, heat_of(cell)) : low;
        high = std::max(high, heat_of(cell));
    });
    // A narrower scale would paint chance as if it were a difference.
    const double least_range = std::log(10.0);
    heat_range_.reset();
    if (high >= 0) {
        low = std::min(low, high);
        high = std::max(high, low + least_range);
        heat_range_ = {low, high};
    }
    cells_ = QImage(static_cast<int>(map_->columns), static_cast<int>(std::max<std::size_t>(map_->axis.rows(), 1)),
                    QImage::Format_ARGB32);
    cells_.fill(Qt::transparent);
    std::array<QRgb, 256> colours{};
    for (std::size_t step = 0; step < colours.size(); ++step) {
        colours[step] = heat_colour(ratio(step, colours.size() - 1), palette());
    }
    for_each_cell([&](std::size_t row, std::size_t column, const HeatCell& cell) {
        const double heat = std::clamp((heat_of(cell) - low) / (high - low), 0.0, 1.0);
        cells_.setPixel(static_cast<int>(column), cells_.height() - 1 - static_cast<int>(row),
                        colours[static_cast<std::size_t>(heat * (colours.size() - 1))]);
    });
}

AccessPattern HeatmapPlot::pattern_of(const HeatDot& dot) const {
    if (!patterns_) {
        return {};
    }
    const auto found = patterns_->by_site_and_object.find({dot.site, dot.object});
    return found != patterns_->by_site_and_object.end() ? found->second : AccessPattern{};
}

double HeatmapPlot::place_at(double x) const {
    return std::clamp((x - left_) / (right_ - left_), 0.0, 1.0);
}

const PatternLabel* HeatmapPlot::label_at(QPointF point) const {
    const QPointF pixel(transform(QwtAxis::XBottom, point.x()), transform(QwtAxis::YLeft, point.y()));
    const auto found =
        std::ranges::find_if(labels_, [&](const PatternLabel& label) { return label.box.contains(pixel); });
    return found != labels_.end() ? &*found : nullptr;
}

void HeatmapPlot::draw_unobserved(const Canvas& surface) const {
    for (const TimeAxis::Section& section : map_->time.sections()) {
        const auto x_at_time = [&](std::uint64_t time) {
            const std::uint64_t into = std::clamp(time, section.time.begin, section.time.end) - section.time.begin;
            return x_at(section.from +
                        (section.to - section.from) * ratio(into, section.time.end - section.time.begin));
        };
        for (auto time = std::ranges::upper_bound(unobserved_, section.time.begin, {}, &Range::end);
             time != unobserved_.end() && time->begin < section.time.end; ++time) {
            surface.painter.fillRect(surface.box(x_at_time(time->begin), 0, x_at_time(time->end), 1),
                                     hatching(surface.palette));
        }
    }
}

void HeatmapPlot::draw_band(const Canvas& surface, std::size_t index) const {
    QPainter& painter = surface.painter;
    const Band& band = map_->axis.bands()[index];
    const QRect area = surface.box(left_, bands_.bottom_of(index), right_, bands_.top_of(index)).toRect();
    const auto dots = map_->dots.find(index);
    if (dots == map_->dots.end()) {
        // Scaled here, because viewers of SVG and PDF would blur the cells.
        const QImage rows = cells_.copy(0, cells_.height() - static_cast<int>(band.first_row + band.rows),
                                        cells_.width(), static_cast<int>(band.rows));
        painter.drawImage(area, rows.scaled((area.size() * painter.device()->devicePixelRatioF()).expandedTo({1, 1})));
        return;
    }
    // Marks shrink as they crowd, so that they don't run into a blot.
    constexpr double pixels_for_a_whole_mark = 260;
    const double room = ratio(area.width() * area.height(), dots->second.size());
    const double scale = std::clamp(std::sqrt(room / pixels_for_a_whole_mark), 0.45, 1.0);
    painter.save();
    painter.setClipRect(area, Qt::IntersectClip);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setOpacity(0.85);
    for (const HeatDot& dot : dots->second) {
        QPointF place = surface.at(x_at(dot.place), bands_.y_of(index, dot.address));
        place.setY(std::max(std::min(place.y(), area.bottom() - 1.0), area.top() + 2.0));
        draw_pattern_mark(painter, place, pattern_of(dot), surface.palette, scale);
    }
    painter.restore();
}

void HeatmapPlot::draw_dividers(const Canvas& surface) const {
    constexpr std::size_t most_stretches = 40;
    QPainter& painter = surface.painter;
    painter.setPen(rule_colour(surface.palette));
    for (std::size_t index = 0; index < map_->axis.bands().size(); ++index) {
        painter.drawLine(surface.at(left_, bands_.top_of(index)), surface.at(right_, bands_.top_of(index)));
    }
    std::vector<double> borders;
    if (is_side_by_side()) {
        painter.setPen(QPen(surface.palette.color(QPalette::Text), 2));
        std::set<std::uint32_t> seen;
        for (const TimeAxis::Section& section : map_->time.sections()) {
            if (seen.insert(section.phase).second && section.from > 0) {
                borders.push_back(section.from);
            }
        }
    } else if (workspace_.phases() != nullptr) {
        for (const Phases::Stretch& stretch : workspace_.phases()->stretches) {
            if (map_->time.span().contains(stretch.time.begin)) {
                borders.push_back(to_seconds(stretch.time.begin));
            }
        }
    }
    for (const double x : borders.size() <= most_stretches ? borders : std::vector<double>()) {
        painter.drawLine(surface.at(x, 0), surface.at(x, 1));
    }
}

void HeatmapPlot::draw_map(const Canvas& surface) const {
    if (!map_) {
        return;
    }
    for (const PatternLabel& label : labels_) {
        if (label.pattern.pattern.is_known) {
            surface.painter.fillRect(label.region,
                                     translucent(pattern_colour(label.pattern.pattern, surface.palette), 18));
        }
    }
    draw_unobserved(surface);
    for (std::size_t index = 0; index < map_->axis.bands().size(); ++index) {
        draw_band(surface, index);
    }
    draw_dividers(surface);
    surface.painter.setRenderHint(QPainter::Antialiasing);
    for (const PatternLabel& label : labels_) {
        draw_pattern_label(surface, label);
    }
}

void HeatmapPlot::draw_phase_names(QPainter& painter) const {
    std::map<std::uint32_t, std::uint64_t> lengths;
    for (const TimeAxis::Section& section : map_->time.sections()) {
        lengths[section.phase] += section.time.end - section.time.begin;
    }
    const Phases& phases = phases_of(*workspace_.profile(), {});
    const QRectF area = canvas()->geometry();
    QRectF strip(area.left(), area.bottom() + 2, area.width() / static_cast<double>(lengths.size()),
                 fontMetrics().height() + 3);
    painter.setPen(Qt::black);
    for (const auto& [phase, length] : lengths) {
        painter.fillRect(strip.adjusted(1, 0, -1, 0), phase_colour(phase));
        const QString text = shown(phases.label(phase) + ", " + format_seconds(to_seconds(length)));
        painter.drawText(strip, Qt::AlignCenter,
                         fontMetrics().elidedText(text, Qt::ElideMiddle, static_cast<int>(strip.width()) - 6));
        strip.translate(strip.width(), 0);
    }
}

void HeatmapPlot::draw_margins(QPainter& painter) const {
    if (!map_) {
        return;
    }
    if (is_side_by_side()) {
        draw_phase_names(painter);
    } else {
        draw_time_ticks(painter, Qt::BottomEdge);
    }
    for (std::size_t band = 0; band < map_->axis.bands().size(); ++band) {
        bands_.draw_gutter(
            painter, band,
            QRectF(QPointF(0, y_of(bands_.top_of(band))), QPointF(gutter(), y_of(bands_.bottom_of(band)))), palette());
    }
}

} // namespace memsample
