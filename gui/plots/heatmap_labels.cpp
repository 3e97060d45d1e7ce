#include "plots/heatmap_labels.hpp"

#include "models/qt_text.hpp"
#include "plots/pattern_marks.hpp"
#include "report/pattern_view.hpp"
#include "widgets/colours.hpp"

#include <set>

namespace memsample {
namespace {

constexpr double mark_room = 20;
constexpr double label_inset = 2;

/// From and to, on a heatmap's time axis.
using AxisPart = std::pair<double, double>;

std::map<std::uint32_t, AxisPart> widest_parts(const TimeAxis& axis, const Phases& phases) {
    std::map<std::uint32_t, AxisPart> parts;
    for (const TimeAxis::Section& section : axis.sections()) {
        if (section.phase != 0) {
            // Side by side, a phase's sections lie end to end.
            parts.try_emplace(section.phase, section.from, section.to).first->second.second = section.to;
        }
    }
    const bool is_side_by_side = !parts.empty();
    std::size_t hint = 0;
    for (const Phases::Stretch& stretch : is_side_by_side ? std::span<const Phases::Stretch>() : phases.stretches) {
        const AxisPart part{axis.place_of(stretch.time.begin, hint), axis.place_of(stretch.time.end, hint)};
        if (part.second - part.first > parts[stretch.phase].second - parts[stretch.phase].first) {
            parts[stretch.phase] = part;
        }
    }
    return parts;
}

std::set<std::uint32_t> phases_with_samples(const Heatmap& map, std::size_t index, const Phases& phases) {
    std::set<std::uint32_t> present;
    const auto add = [&](double place) {
        const std::uint64_t time = map.time.time_at(place);
        present.insert(phases.stretches[phases.stretch_at(time)].phase);
    };
    if (const auto dots = map.dots.find(index); dots != map.dots.end()) {
        std::ranges::for_each(dots->second, add, &HeatDot::place);
        return present;
    }
    const Band& band = map.axis.bands()[index];
    for (std::size_t column = 0; column < map.columns; ++column) {
        std::size_t row = band.first_row;
        while (row < band.first_row + band.rows && map.at(row, column).samples == 0) {
            ++row;
        }
        if (row < band.first_row + band.rows) {
            add((static_cast<double>(column) + 0.5) / static_cast<double>(map.columns));
        }
    }
    return present;
}

/// The fullest wording that fits its region. One that spills over names its phase.
QString wording_for(const PhasePattern& own, std::uint32_t phase, double room, const QFontMetrics& metrics) {
    const std::string besides = own.besides ? " and " + pattern_name(*own.besides) : "";
    for (const std::string& text :
         {own.besides ? pattern_name(own.pattern) + besides : pattern_label(own.pattern), pattern_name(own.pattern)}) {
        if (metrics.horizontalAdvance(shown(text)) + mark_room + 4 * label_inset <= room) {
            return shown(text);
        }
    }
    return shown(fmt::format("{}: {}", phase, pattern_name(own.pattern)));
}

/// Tries the label's own corner, and then the lines below it. False if all are taken.
bool find_room(PatternLabel& label, const std::vector<PatternLabel>& placed, const QRectF& area) {
    label.box.moveTopLeft(
        {std::min(label.region.left() + label_inset, area.right() - label.box.width()),
         label.region.top() + std::clamp((label.region.height() - label.box.height()) / 2, 0.0, label_inset)});
    while (std::ranges::any_of(placed, [&](const PatternLabel& other) { return other.box.intersects(label.box); })) {
        label.box.translate(0, label.box.height() + 1);
        if (label.box.bottom() > label.region.center().y() + label.box.height()) {
            return false;
        }
    }
    return label.box.bottom() <= label.region.bottom() + 1;
}

} // namespace

std::vector<PatternLabel> place_pattern_labels(const Heatmap& map, const HeatmapBands& bands, const Phases& phases,
                                               const PatternMap& patterns, const QRectF& area,
                                               const QFontMetrics& metrics) {
    std::vector<PatternLabel> wanted;
    const std::map<std::uint32_t, AxisPart> parts = widest_parts(map.time, phases);
    for (std::size_t band = 0; band < map.axis.bands().size() && !phases.stretches.empty(); ++band) {
        const Id object = map.axis.bands()[band].object;
        for (const std::uint32_t phase :
             object != 0 ? phases_with_samples(map, band, phases) : std::set<std::uint32_t>()) {
            const auto own = patterns.by_phase_and_object.find({phase, object});
            const auto part = parts.find(phase);
            if (own == patterns.by_phase_and_object.end() || part == parts.end() ||
                part->second.second <= part->second.first) {
                continue;
            }
            const QRectF region(QPointF(area.left() + part->second.first * area.width(),
                                        area.bottom() - bands.top_of(band) * area.height()),
                                QPointF(area.left() + part->second.second * area.width(),
                                        area.bottom() - bands.bottom_of(band) * area.height()));
            const QString text = wording_for(own->second, phase, region.width(), metrics);
            wanted.push_back(
                {text, own->second, object, region,
                 QRectF(0, 0, metrics.horizontalAdvance(text) + mark_room + 2 * label_inset, metrics.height() + 1)});
        }
    }
    std::ranges::stable_sort(wanted, std::greater(), [](const PatternLabel& label) { return label.region.width(); });
    std::vector<PatternLabel> placed;
    for (PatternLabel& label : wanted) {
        if (find_room(label, placed, area)) {
            placed.push_back(std::move(label));
        }
    }
    return placed;
}

void draw_pattern_label(const Canvas& surface, const PatternLabel& label) {
    QPainter& painter = surface.painter;
    painter.setPen(pattern_colour(label.pattern.pattern, surface.palette));
    painter.setBrush(translucent(surface.palette.color(QPalette::Base), 235));
    painter.drawRoundedRect(label.box, 3, 3);
    draw_pattern_mark(painter, {label.box.left() + mark_room / 2, label.box.center().y()}, label.pattern.pattern,
                      surface.palette, 0.85);
    painter.setPen(surface.palette.color(QPalette::Text));
    painter.drawText(label.box.adjusted(mark_room - 1, 0, 0, 0), Qt::AlignVCenter | Qt::TextDontClip, label.text);
}

} // namespace memsample
