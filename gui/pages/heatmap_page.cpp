#include "pages/heatmap_page.hpp"

#include "profile/code_map.hpp"
#include "report/heatmap_view.hpp"

#include <cmath>

namespace memsample {
namespace {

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

HeatmapPage::HeatmapPage(Workspace& workspace)
    : Page(workspace, "heatmap"),
      hovered_(plain_label("hovered",
                           "Drag to zoom, click to select an object. The wheel zooms time, and with Ctrl addresses.")) {
    side_by_side_->setObjectName("side by side");
    hovered_->setWordWrap(false);
    hovered_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    auto* const controls = new QHBoxLayout;
    controls->addWidget(hovered_, 1);
    controls->addWidget(side_by_side_);
    contents().addLayout(controls);
    contents().addWidget(plot_, 1);
    connect(side_by_side_, &QCheckBox::toggled, this, [this] { invalidate(); });
    resized_.setSingleShot(true);
    resized_.callOnTimeout(this, [this] { invalidate(); });

    plot_->on_hover = [this](QPointF point) { describe_cell(point); };
    plot_->on_wheel = [this](QPointF point, double steps, bool control) { zoom(point, steps, control); };
    plot_->on_drag = [this, &workspace](QRectF area) {
        if (has_rows()) {
            workspace.select(selection_of(plot_->place_at(area.left()), plot_->place_at(area.right()),
                                          plot_->row_at(area.top()), plot_->row_at(area.bottom())));
        }
    };
    plot_->on_click = [this, &workspace](QPointF point) {
        if (const Id object = has_rows() ? plot_->map()->axis.band_at(plot_->row_at(point.y())).object : 0;
            object != 0) {
            workspace.select(&Selection::object, std::to_string(object));
        }
    };
}

void HeatmapPage::resizeEvent(QResizeEvent* /*event*/) {
    if (plot_->map() != nullptr) {
        resized_.start(150);
    }
}

Table HeatmapPage::table() const {
    return plot_->map() != nullptr && !plot_->map()->is_preview
               ? heatmap_report(*workspace().profile(), workspace().selection(), *plot_->map()).table
               : Table{};
}

void HeatmapPage::refresh() {
    layout()->activate();
    HeatmapShape shape = plot_->shape();
    shape.phases_side_by_side = side_by_side_->isChecked();
    compute([shape](const Profile& profile, const Selection& selection,
                    const Job& job) { return make_heatmap(profile, selection, shape, job); },
            [this, shape](Heatmap map) {
                const Profile& profile = *workspace().profile();
                // The notes count samples, and a preview has seen only some.
                set_notes(map.is_preview ? std::vector<std::string>()
                                         : heatmap_frame(profile, workspace().selection(), map).notes);
                layout()->activate();
                hovered_cell_.reset();
                plot_->set_map(profile, shape.phases_side_by_side ? &phases_of(profile, {}) : nullptr, std::move(map));
            },
            [shape](const Profile& profile, const Selection& selection, const Job& job) -> std::optional<Heatmap> {
                if (!is_worth_a_preview(profile, selection, shape, job)) {
                    return std::nullopt;
                }
                HeatmapShape drawn = shape;
                drawn.is_preview = true;
                return make_heatmap(profile, selection, drawn, job);
            });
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
    const std::size_t row = plot_->row_at(point.y());
    const std::size_t column = std::min(
        static_cast<std::size_t>(plot_->place_at(point.x()) * static_cast<double>(map.columns)), map.columns - 1);
    if (std::exchange(hovered_cell_, std::pair(row, column)) == std::pair(row, column)) {
        return;
    }
    const Id object = map.axis.band_at(row).object;
    const Range addresses = map.axis.addresses_of(row);
    const std::string text =
        fmt::format("{} · {:#x} +{} · {}{}",
                    object != 0 ? workspace().profile()->objects()[object].label() : "minor objects", addresses.begin,
                    format_size(addresses.end - addresses.begin), format_seconds(to_seconds(map.time_of(column).begin)),
                    map.is_preview ? "" : fmt::format(" · {} samples", format_count(map.at(row, column).samples)));
    hovered_->setText(shown(text));
    Selection cell = selection_of(ratio(column, map.columns), ratio(column + 1, map.columns), row, row);
    cell.object = object != 0 ? std::to_string(object) : cell.object;
    hover_job_.start([this, text, cell, profile = workspace().profile()](const Job& job, const LatestJob::Post& post) {
        if (const auto lines = Breakdown::of(*profile, with_phase_times(cell, *profile, job), {Key::line}, job)
                                   .groups({Key::line}, false);
            !lines.empty()) {
            post([this, whole = text + " · " + place_of(profile->tables(), lines.front().site).describe()] {
                hovered_->setText(shown(whole));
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
        const std::size_t row = plot_->row_at(point.y());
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
