#include "plots/heatmap_labels.hpp"

#include "models/qt_text.hpp"
#include "plots/pattern_marks.hpp"
#include "report/pattern_view.hpp"
#include "widgets/colours.hpp"

#include <numeric>

namespace memsample {
namespace {

constexpr double mark_room = 20;
constexpr double label_inset = 2;
/// Of the time axis.
constexpr double wide_enough_to_repeat = 0.2;

/// Some samples of a band, at one place of the time axis.
struct PlacedSamples {
    double place = 0;
    double count = 1;
};

/// From left to right.
std::vector<PlacedSamples> samples_of_band(const Heatmap& map, std::size_t index) {
    std::vector<PlacedSamples> samples;
    if (const auto dots = map.dots.find(index); dots != map.dots.end()) {
        std::ranges::transform(dots->second, std::back_inserter(samples),
                               [](const HeatDot& dot) { return PlacedSamples{dot.place}; });
        std::ranges::sort(samples, {}, &PlacedSamples::place);
        return samples;
    }
    const Band& band = map.axis.bands()[index];
    for (std::size_t column = 0; column < map.columns; ++column) {
        PlacedSamples own{(static_cast<double>(column) + 0.5) / static_cast<double>(map.columns), 0};
        for (std::size_t row = band.first_row; row < band.first_row + band.rows; ++row) {
            own.count += static_cast<double>(map.at(row, column).samples);
        }
        if (own.count > 0) {
            samples.push_back(own);
        }
    }
    return samples;
}

/// Neighbouring samples whose phases have one wording for the band's object.
struct LikeSamples {
    PhasePattern pattern;
    std::string wording;
    double from = 0;
    double to = 0;
    double count = 0;
};

std::string full_wording(const PhasePattern& own) {
    return own.besides ? pattern_name(own.pattern) + " and " + pattern_name(*own.besides) : pattern_label(own.pattern);
}

/// Phases that are alike share a label while they are too narrow for one each, or have nothing to tell.
bool goes_on_with(const LikeSamples& group, const PhasePattern& next) {
    return group.wording == full_wording(next) &&
           (group.to - group.from < wide_enough_to_repeat || !next.pattern.is_known);
}

std::vector<LikeSamples> group_alike(const Heatmap& map, std::size_t band, const Phases& phases,
                                     const PatternMap& patterns) {
    constexpr double widest_gap = 0.15;
    std::vector<LikeSamples> groups;
    std::uint32_t last_phase = 0;
    for (const PlacedSamples& samples : samples_of_band(map, band)) {
        const std::uint32_t phase = phases.stretches[phases.stretch_at(map.time.time_at(samples.place))].phase;
        const auto own =
            patterns.in_phases.find({phase, map.axis.bands()[band].process, map.axis.bands()[band].object});
        if (own == patterns.in_phases.end()) {
            continue;
        }
        if (groups.empty() || samples.place - groups.back().to > widest_gap ||
            (phase != last_phase && !goes_on_with(groups.back(), own->second))) {
            groups.push_back({own->second, full_wording(own->second), samples.place});
        }
        last_phase = phase;
        groups.back().to = samples.place;
        groups.back().count += samples.count;
    }
    return groups;
}

/// A wording that comes again and again, as in a loop over several phases, is written only where it has room. A few
/// strays at a phase's edge get none.
std::vector<LikeSamples> worth_a_label(std::vector<LikeSamples> groups) {
    constexpr double least_share = 0.02;
    constexpr double fewest_samples = 3;

    std::map<std::string, double> counts;
    double all = 0;
    for (const LikeSamples& group : groups) {
        counts[group.wording] += group.count;
        all += group.count;
    }
    std::ranges::stable_sort(groups, std::greater(), &LikeSamples::count);
    std::vector<LikeSamples> kept;
    for (const LikeSamples& group : groups) {
        const bool is_first = std::ranges::count(kept, group.wording, &LikeSamples::wording) == 0;
        const double count = is_first ? counts[group.wording] : group.count;
        if (count >= std::max(least_share * all, fewest_samples) &&
            (is_first || group.to - group.from >= wide_enough_to_repeat)) {
            kept.push_back(group);
        }
    }
    return kept;
}

/// It takes the corner of its samples. Where it would hide most of them, it stands beside them if nothing else does.
std::vector<QPointF> corners_for(const PatternLabel& label, const std::vector<QRectF>& regions, const QRectF& area) {
    const QRectF& region = label.region;
    const QSizeF size = label.box.size();
    const double top = region.top() + std::clamp((region.height() - size.height()) / 2, 0.0, label_inset);
    std::vector<QPointF> corners;
    if (2 * size.width() * size.height() > region.width() * region.height() || size.width() > region.width()) {
        for (const double left : {region.left() - size.width() - 3 * label_inset, region.right() + 3 * label_inset}) {
            const QRectF box({left, top}, size);
            if (box.left() >= area.left() && box.right() <= area.right() &&
                std::ranges::none_of(regions, [&](const QRectF& other) { return other.intersects(box); })) {
                corners.push_back(box.topLeft());
            }
        }
    }
    const double left = std::max(std::min(region.left() + label_inset, area.right() - size.width()), area.left());
    for (int line = 0; line == 0 || top + (line + 1) * (size.height() + 1) <= region.bottom(); ++line) {
        corners.emplace_back(left, top + line * (size.height() + 1));
    }
    return corners;
}

void place_band_labels(const std::vector<LikeSamples>& groups, Id object, const QRectF& band_area,
                       const QFontMetrics& metrics, std::vector<PatternLabel>& placed) {
    std::vector<QRectF> regions;
    regions.reserve(groups.size());
    for (const LikeSamples& group : groups) {
        regions.emplace_back(band_area.left() + group.from * band_area.width(), band_area.top(),
                             std::max((group.to - group.from) * band_area.width(), 1.0), band_area.height());
    }
    const auto size_of = [&](const QString& text) {
        return QSizeF(metrics.horizontalAdvance(text) + mark_room + 2 * label_inset, metrics.height() + 1);
    };
    for (std::size_t index = 0; index < groups.size(); ++index) {
        PatternLabel label{shown(groups[index].wording), groups[index].pattern, object, regions[index]};
        if (size_of(label.text).width() > label.region.width()) {
            label.text = shown(pattern_name(label.pattern.pattern));
        }
        label.box.setSize(size_of(label.text));
        for (const QPointF corner : corners_for(label, regions, band_area)) {
            label.box.moveTopLeft(corner);
            if (std::ranges::none_of(placed,
                                     [&](const PatternLabel& other) { return other.box.intersects(label.box); })) {
                placed.push_back(label);
                break;
            }
        }
    }
}

} // namespace

std::vector<PatternLabel> place_pattern_labels(const Heatmap& map, const HeatmapBands& bands, const Phases& phases,
                                               const PatternMap& patterns, const QRectF& area,
                                               const QFontMetrics& metrics) {
    std::vector<PatternLabel> placed;
    for (std::size_t band = 0; band < map.axis.bands().size() && !phases.stretches.empty(); ++band) {
        if (const Id object = map.axis.bands()[band].object; object != 0) {
            const QRectF band_area(QPointF(area.left(), area.bottom() - bands.top_of(band) * area.height()),
                                   QPointF(area.right(), area.bottom() - bands.bottom_of(band) * area.height()));
            place_band_labels(worth_a_label(group_alike(map, band, phases, patterns)), object, band_area, metrics,
                              placed);
        }
    }
    return placed;
}

void draw_pattern_label(const Canvas& surface, const PatternLabel& label) {
    QPainter& painter = surface.painter;
    const AccessPattern& pattern = label.pattern.pattern;
    // That no stride is known should not draw the eye.
    painter.setPen(pattern.is_known ? pattern_colour(pattern, surface.palette) : rule_colour(surface.palette));
    painter.setBrush(translucent(surface.palette.color(QPalette::Base), pattern.is_known ? 235 : 200));
    painter.drawRoundedRect(label.box, 3, 3);
    draw_pattern_mark(painter, {label.box.left() + mark_room / 2, label.box.center().y()}, pattern, surface.palette,
                      0.85);
    painter.setPen(pattern.is_known ? surface.palette.color(QPalette::Text) : quiet_text_colour(surface.palette));
    painter.drawText(label.box.adjusted(mark_room - 1, 0, 0, 0), Qt::AlignVCenter | Qt::TextDontClip, label.text);
}

} // namespace memsample
