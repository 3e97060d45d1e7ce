#include "pages/heatmap_page.hpp"

#include "analysis/layout/heatmap_maker.hpp"
#include "profile/code_map.hpp"
#include "report/heatmap_view.hpp"

#include <cmath>

namespace memsample {
namespace {

/// Zooming leaves the patterns as they are, since those are surest from all the samples.
Selection without_zoom(Selection selection) {
    selection.time.reset();
    selection.phase.reset();
    selection.address.reset();
    selection.object.clear();
    return selection;
}

/// `range` scaled about the point that lies `fraction` of the way along it.
Range scaled_range(Range range, double fraction, double factor, std::uint64_t least) {
    const auto length = static_cast<double>(range.end - range.begin);
    const double new_length = std::clamp(length * factor, static_cast<double>(least), 0x1p62);
    const std::uint64_t pivot = range.begin + static_cast<std::uint64_t>(fraction * std::min(length, 0x1p63));
    const std::uint64_t begin =
        (pivot - std::min(pivot, static_cast<std::uint64_t>(fraction * new_length))) / least * least;
    return {begin, begin + std::min(static_cast<std::uint64_t>(new_length), UINT64_MAX - begin)};
}

} // namespace

HeatmapPage::HeatmapPage(Workspace& workspace, Timeline& timeline)
    : Page(workspace, "heatmap", "Heatmap"), timeline_(timeline), plot_(new HeatmapPlot(workspace)),
      legend_(new HeatmapLegend(*plot_)) {
    side_by_side_->setObjectName("side by side");
    controls().addWidget(legend_, 1);
    controls().addWidget(side_by_side_);
    let_controls_stretch();
    contents().setContentsMargins({});
    contents().addWidget(plot_, 1);
    connect(side_by_side_, &QCheckBox::toggled, this, [this] { invalidate(); });
    resized_.setSingleShot(true);
    resized_.callOnTimeout(this, [this] { invalidate(); });
    workspace.on_step.add([this] { forget_hover(); });
    workspace.on_survey.add([this] { find_patterns(); });

    plot_->on_hover = [this](QPointF point) { describe_cell(point); };
    plot_->on_leave = [this] { forget_hover(); };
    plot_->on_click = [this](QPointF point) { pick(point); };
    plot_->on_wheel = [this](QPointF point, double steps, bool control) { zoom(point, steps, control); };
    plot_->on_drag = [this, &workspace](QRectF area) {
        if (has_rows()) {
            workspace.select(selection_of(plot_->place_at(area.left()), plot_->place_at(area.right()),
                                          plot_->bands().row_at(area.top()), plot_->bands().row_at(area.bottom())));
        }
    };
}

void HeatmapPage::resizeEvent(QResizeEvent* /*event*/) {
    if (plot_->map() != nullptr) {
        resized_.start(150);
    }
}

void HeatmapPage::showEvent(QShowEvent* event) {
    Page::showEvent(event);
    align_timeline();
}

void HeatmapPage::hideEvent(QHideEvent* event) {
    Page::hideEvent(event);
    timeline_.show_span(std::nullopt);
}

void HeatmapPage::find_patterns() {
    const Selection unzoomed = without_zoom(workspace().selection());
    if (plot_->map() == nullptr || workspace().phases() == nullptr ||
        std::exchange(patterns_asked_for_, unzoomed) == unzoomed) {
        return;
    }
    const auto show = [this](const std::shared_ptr<const PatternMap>& patterns) {
        plot_->set_patterns(patterns);
        legend_->update();
    };
    show(workspace().kept->find<PatternMap>("patterns", unzoomed));
    pattern_job_.start([show, unzoomed, kept = workspace().kept,
                        profile = workspace().profile()](const Job& job, const LatestJob::Post& post) {
        post([show, patterns = kept->get("patterns", unzoomed, [&] { return map_patterns(*profile, unzoomed, job); })] {
            show(patterns);
        });
    });
}

void HeatmapPage::align_timeline() {
    const bool has_span = plot_->map() != nullptr && !plot_->is_side_by_side() && isVisible();
    timeline_.show_span(has_span ? std::optional(plot_->map()->time.span()) : std::nullopt);
}

Table HeatmapPage::table() const {
    return plot_->map() != nullptr && !plot_->map()->is_preview
               ? heatmap_report(*workspace().profile(), workspace().selection(), *plot_->map()).table
               : Table{};
}

std::vector<QWidget*> HeatmapPage::picture() const {
    if (!why_empty().isEmpty()) {
        return Page::picture();
    }
    return plot_->is_side_by_side() ? std::vector<QWidget*>{plot_, legend_}
                                    : std::vector<QWidget*>{&timeline_, plot_, legend_};
}

void HeatmapPage::refresh() {
    if (patterns_asked_for_ != without_zoom(workspace().selection())) {
        pattern_job_.cancel();
        patterns_asked_for_.reset();
    }
    contents().activate();
    HeatmapShape shape = plot_->shape();
    shape.phases_side_by_side = side_by_side_->isChecked();
    compute(
        fmt::format("{} {} {}", shape.columns, shape.rows, shape.phases_side_by_side),
        [shape](const Profile& profile, const Selection& selection, const Job& job) {
            return make_heatmap(profile, selection, shape, job);
        },
        [this](const auto& map) { show_map(map); },
        [shape](const Profile& profile, const Selection& selection, const Job& job) -> std::optional<Heatmap> {
            if (!is_worth_a_preview(profile, selection, shape, job)) {
                return std::nullopt;
            }
            HeatmapShape drawn = shape;
            drawn.is_preview = true;
            return make_heatmap(profile, selection, drawn, job);
        });
}

void HeatmapPage::show_map(const std::shared_ptr<const Heatmap>& map) {
    forget_hover();
    plot_->set_map(map);
    find_patterns();
    legend_->update();
    align_timeline();
    // The notes count samples, and a preview has seen only some.
    if (map->is_preview) {
        set_notes({"This is a preview: each column shows a part of its time, drawn at random. Figures come with the "
                   "whole picture."});
        return;
    }
    std::vector<std::string> notes = heatmap_frame(*workspace().profile(), workspace().selection(), *map).notes;
    if (!has_rows()) {
        show_empty(notes);
        return;
    }
    notes.emplace_back(
        "Bands are not to scale with each other. A label or a mark shows how the instruction moves, from its "
        "code or its measured steps.");
    if (map->has_burst_dots && !map->dots.empty()) {
        notes.emplace_back("Each burst adds a few marks, and more as you zoom in on it.");
    }
    set_notes(notes);
}

void HeatmapPage::pick(QPointF point) {
    if (const PatternLabel* const label = plot_->label_at(point)) {
        workspace().lead_to("pattern", {.site = label->pattern.site, .object = label->object});
    } else if (const Id object = has_rows() ? plot_->map()->axis.bands()[plot_->bands().band_at(point.y())].object : 0;
               object != 0) {
        workspace().select(&Selection::object, std::to_string(object));
    }
}

void HeatmapPage::forget_hover() {
    hover_job_.cancel();
    if (std::exchange(hovered_cell_, std::nullopt)) {
        workspace().show_hint({});
    }
}

Selection HeatmapPage::selection_of(double from, double to, std::size_t low_row, std::size_t high_row) const {
    const Heatmap& map = *plot_->map();
    Selection selection = workspace().selection();
    // Side by side, a box belongs to the phase at its middle.
    const std::uint32_t phase = map.time.section_at((from + to) / 2).phase;
    const auto time_at = [&](double place, std::uint64_t otherwise) {
        return map.time.section_at(place).phase == phase ? map.time.time_at(place) : otherwise;
    };
    selection.phase = phase != 0 ? std::optional(phase) : selection.phase;
    const std::uint64_t begin = time_at(from, map.time.span().begin);
    selection.time = {begin, std::max(time_at(to, map.time.span().end), begin + 1)};
    if (low_row == 0 && high_row + 1 == map.axis.rows() && map.axis.rows() > 1) {
        return selection;
    }
    Range addresses = map.axis.addresses_of(low_row);
    Id process = map.axis.band_at(low_row).process;
    for (std::size_t row = low_row; row <= high_row; ++row) {
        addresses = {std::min(addresses.begin, map.axis.addresses_of(row).begin),
                     std::max(addresses.end, map.axis.addresses_of(row).end)};
        process = map.axis.band_at(row).process == process ? process : 0;
    }
    selection.address = addresses;
    const bool several_processes = map.axis.bands().front().process != map.axis.bands().back().process;
    selection.pid = several_processes && process != 0
                        ? std::optional(workspace().profile()->tables().processes[process].pid)
                        : selection.pid;
    return selection;
}

void HeatmapPage::describe_cell(QPointF point) {
    if (!has_rows()) {
        return;
    }
    const Heatmap& map = *plot_->map();
    const PatternLabel* const label = plot_->label_at(point);
    plot_->canvas()->setCursor(label != nullptr ? Qt::PointingHandCursor : Qt::CrossCursor);
    if (label != nullptr) {
        hover_job_.cancel();
        hovered_cell_ = {AddressAxis::no_row, 0};
        workspace().show_hint(shown(place_of(workspace().profile()->tables(), label->pattern.site).describe() +
                                    ". Click for a close-up of its loop."));
        return;
    }
    const std::size_t row = plot_->bands().row_at(point.y());
    const std::size_t column = std::min(
        static_cast<std::size_t>(plot_->place_at(point.x()) * static_cast<double>(map.columns)), map.columns - 1);
    if (std::exchange(hovered_cell_, std::pair(row, column)) == std::pair(row, column)) {
        return;
    }
    const Id object = map.axis.band_at(row).object;
    const Range addresses = map.axis.addresses_of(row);
    const std::string text = fmt::format(
        "{} · {:#x} +{} · {}{}", object != 0 ? workspace().profile()->objects()[object].label() : "minor objects",
        addresses.begin, format_size(addresses.end - addresses.begin),
        format_seconds(to_seconds(map.time_of(column).begin)),
        map.is_preview ? "" : fmt::format(" · samples here: {}", format_count(map.at(row, column).samples)));
    workspace().show_hint(shown(text));
    Selection cell = selection_of(ratio(column, map.columns), ratio(column + 1, map.columns), row, row);
    cell.object = object != 0 ? std::to_string(object) : cell.object;
    hover_job_.start([this, text, cell, profile = workspace().profile()](const Job& job, const LatestJob::Post& post) {
        if (const auto lines = Breakdown::of(*profile, with_phase_times(cell, *profile, job), {Key::line}, job)
                                   .groups({Key::line}, false);
            !lines.empty()) {
            post([this, whole = text + " · " + place_of(profile->tables(), lines.front().site).describe()] {
                workspace().show_hint(shown(whole));
            });
        }
    });
}

void HeatmapPage::zoom(QPointF point, double steps, bool addresses) {
    const double factor = std::pow(0.6, steps);
    const Profile& profile = *workspace().profile();
    if (!has_rows()) {
        workspace().go(steps < 0 ? -1 : 0);
    } else if (addresses) {
        const Heatmap& map = *plot_->map();
        const std::size_t row = plot_->bands().row_at(point.y());
        const Band& band = map.axis.band_at(row);
        const Range now = workspace().selection().address.value_or(Range{band.low, band.last});
        const Range next = scaled_range(
            now,
            std::min(ratio(std::max(map.axis.addresses_of(row).begin, now.begin) - now.begin, now.end - now.begin),
                     1.0),
            factor, 64);
        const bool is_past_the_object = steps < 0 && next.end - next.begin > 3 * (band.last - band.low + 1);
        workspace().select(&Selection::address, is_past_the_object ? std::nullopt : std::optional(next));
    } else if (!side_by_side_->isChecked()) {
        const Range now =
            workspace().selection().time ? selected_time(profile, workspace().selection()) : plot_->map()->time.span();
        const Range next = scaled_range(now, plot_->place_at(point.x()), factor, microsecond);
        workspace().select(&Selection::time,
                           next.end - next.begin >= profile.duration() ? std::nullopt : std::optional(next));
    }
}

} // namespace memsample
