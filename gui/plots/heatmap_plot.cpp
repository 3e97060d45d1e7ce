#include "plots/heatmap_plot.hpp"

#include "models/qt_text.hpp"
#include "report/heatmap_view.hpp"
#include "widgets/colours.hpp"

#include <qwt_color_map.h>
#include <qwt_interval.h>
#include <qwt_scale_widget.h>

#include <cmath>
#include <set>

namespace memsample {

HeatmapPlot::HeatmapPlot() : Plot("heatmap plot") {
    setAxisVisible(QwtAxis::YRight);
    axisWidget(QwtAxis::YRight)->setColorBarEnabled(true);
    axisWidget(QwtAxis::YRight)->setMargin(8);
    draw = [this](const Canvas& surface) { draw_map(surface); };
}

HeatmapShape HeatmapPlot::shape() const {
    const auto wide = static_cast<std::size_t>(std::max(width() - 300, 300));
    const auto tall = static_cast<std::size_t>(std::max(height() - 40, 200));
    return {.columns = wide / 2,
            .rows = tall / 2,
            .named_bands = tall / static_cast<std::size_t>(3 * fontMetrics().height()),
            .fits_samples = true};
}

void HeatmapPlot::set_map(const Profile& profile, const Phases* phases, Heatmap map) {
    map_ = std::move(map);
    paint_cells();
    label_addresses(profile);
    label_times(phases);
    replot();
}

void HeatmapPlot::paint_cells() {
    const auto [lightest, heaviest] = map_.weight_range();
    const QwtInterval range(std::log(lightest), std::log(std::max(heaviest, 2 * lightest)));
    QwtColorMap* const colours = new_heat_colours();
    cells_ = QImage(static_cast<int>(map_.columns), static_cast<int>(std::max<std::size_t>(map_.axis.rows(), 1)),
                    QImage::Format_RGB32);
    cells_.fill(heat_background);
    for (std::size_t row = 0; row < map_.axis.rows(); ++row) {
        auto* const line = reinterpret_cast<QRgb*>(cells_.scanLine(cells_.height() - 1 - static_cast<int>(row)));
        for (std::size_t column = 0; column < map_.columns; ++column) {
            if (const HeatCell& cell = map_.at(row, column); cell.samples > 0) {
                line[column] = colours->rgb(range, std::log(std::max(cell.weight, 1.0)));
            }
        }
    }
    std::map<double, QString> labels;
    for (int step = 0; step <= 4; ++step) {
        const double place = range.minValue() + range.width() * step / 4;
        // Nothing tells how far off one cell of a preview is, so its scale has no figures.
        labels[place] = map_.is_preview ? "" : shown(amount_text(std::round(std::exp(place)), map_.streams.unit));
    }
    axisWidget(QwtAxis::YRight)->setColorMap(range, colours);
    set_axis(QwtAxis::YRight, range.minValue(), labels.rbegin()->first, labels);
    set_axis_title(QwtAxis::YRight, "in a cell (log scale)");
}

void HeatmapPlot::label_addresses(const Profile& profile) {
    const std::vector<Band>& bands = map_.axis.bands();
    const double line = fontMetrics().height() + 2;
    const auto least_height = [&](const Band& band) { return band.object != 0 ? line : line / 3; };
    double spare = std::max(height() - 2.5 * line, line);
    std::set<Id> processes;
    for (const Band& band : bands) {
        spare -= least_height(band);
        processes.insert(band.process);
    }
    processes.erase(0);
    std::map<double, QString> labels;
    band_edges_ = {0};
    for (const Band& band : bands) {
        const double bottom = band_edges_.back();
        const double top = bottom + least_height(band) + std::max(spare, line) * ratio(band.rows, map_.axis.rows());
        band_edges_.push_back(top);
        if (band.object != 0) {
            const QString name = fontMetrics().elidedText(shown(base_name(profile.objects()[band.object].label())),
                                                          Qt::ElideMiddle, 30 * fontMetrics().averageCharWidth());
            labels[(bottom + top) / 2] =
                name + (processes.size() > 1 ? QString(" (%1)").arg(profile.tables().processes[band.process].pid) : "");
        }
        if (top - bottom >= 4 * line) {
            labels[bottom + line / 2] = shown(fmt::format("{:#x}", band.low));
            labels[top - line / 2] = shown(fmt::format("+{}", format_size(band.last - band.low + 1)));
        }
    }
    set_axis(QwtAxis::YLeft, 0, std::max(band_edges_.back(), 1.0), labels);
    axisScaleDraw(QwtAxis::YLeft)->enableComponent(QwtAbstractScaleDraw::Ticks, false);
    axisScaleDraw(QwtAxis::YLeft)->enableComponent(QwtAbstractScaleDraw::Backbone, false);
}

void HeatmapPlot::label_times(const Phases* phases) {
    left_ = is_side_by_side() ? 0 : to_seconds(map_.time.span().begin);
    right_ = is_side_by_side() ? 1 : to_seconds(map_.time.span().end);
    if (!is_side_by_side()) {
        set_axis(QwtAxis::XBottom, left_, right_, seconds_label);
        return;
    }
    std::map<std::uint32_t, std::uint64_t> lengths;
    for (const TimeAxis::Section& section : map_.time.sections()) {
        lengths[section.phase] += section.time.end - section.time.begin;
    }
    std::map<double, QString> labels;
    const int room = std::max(width() - 380, 200) / static_cast<int>(lengths.size());
    for (const auto& [phase, length] : lengths) {
        const double middle = (static_cast<double>(labels.size()) + 0.5) / static_cast<double>(lengths.size());
        labels[middle] = fontMetrics().elidedText(shown(phases->label(phase)), Qt::ElideRight, room) + "\n" +
                         shown(format_seconds(to_seconds(length)));
    }
    set_axis(QwtAxis::XBottom, 0, 1, labels);
}

void HeatmapPlot::draw_map(const Canvas& surface) const {
    QPainter& painter = surface.painter;
    painter.fillRect(surface.area, heat_background);
    painter.setPen(translucent(Qt::white, 110));
    for (std::size_t index = 0; index < map_.axis.bands().size(); ++index) {
        const Band& band = map_.axis.bands()[index];
        const QRect area = surface.box(left_, band_edges_[index], right_, band_edges_[index + 1]).toRect();
        // Scaled here, because viewers of SVG and PDF would blur the cells.
        const QImage rows = cells_.copy(0, cells_.height() - static_cast<int>(band.first_row + band.rows),
                                        cells_.width(), static_cast<int>(band.rows));
        painter.drawImage(area, rows.scaled((area.size() * painter.device()->devicePixelRatioF()).expandedTo({1, 1})));
        painter.drawLine(area.topLeft(), area.topRight());
    }
    if (map() != nullptr && is_side_by_side()) {
        painter.setPen(QPen(palette().color(QPalette::Window), 4));
        const auto blocks =
            static_cast<std::size_t>(axisScaleDiv(QwtAxis::XBottom).ticks(QwtScaleDiv::MajorTick).size());
        for (std::size_t block = 1; block < blocks; ++block) {
            painter.drawLine(surface.at(ratio(block, blocks), 0), surface.at(ratio(block, blocks), band_edges_.back()));
        }
    }
}

double HeatmapPlot::place_at(double x) const {
    return std::clamp((x - left_) / (right_ - left_), 0.0, 1.0);
}

std::size_t HeatmapPlot::row_at(double y) const {
    const auto index = static_cast<std::size_t>(std::upper_bound(band_edges_.begin() + 1, band_edges_.end() - 1, y) -
                                                band_edges_.begin() - 1);
    const Band& band = map_.axis.bands()[index];
    const double fraction =
        std::clamp((y - band_edges_[index]) / (band_edges_[index + 1] - band_edges_[index]), 0.0, 1 - 1e-9);
    return band.first_row + static_cast<std::size_t>(fraction * static_cast<double>(band.rows));
}

} // namespace memsample
