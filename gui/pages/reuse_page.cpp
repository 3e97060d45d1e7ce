#include "pages/reuse_page.hpp"

#include "profile/code_map.hpp"
#include "widgets/colours.hpp"

#include <qwt_scale_draw.h>
#include <qwt_scale_widget.h>

#include <cmath>

namespace memsample {
namespace {

constexpr double smallest_size_bits = 11;

/// Sizes lie on the axis by their logarithm.
double size_place(std::uint64_t bytes) {
    return std::max(std::log2(static_cast<double>(bytes)), smallest_size_bits);
}

double largest_place(const ReuseCurve& curve) {
    return size_place(curve.points.empty() ? 256 * mib : curve.points.back().cache_bytes);
}

/// Which further curves are drawn over that of the whole selection.
struct Overlay {
    const char* name = nullptr;
    bool phases = false;
    std::optional<Key> key;
};

constexpr std::array overlays{Overlay{"nothing"},
                              Overlay{"phases", true},
                              Overlay{"objects", false, Key::object},
                              Overlay{"functions", false, Key::function},
                              Overlay{"lines", false, Key::line},
                              Overlay{"threads", false, Key::thread}};

/// Narrows `part` to the group, and returns its name; empty if it can't be selected.
std::string select_group(const Profile& profile, const Group& group, Key key, Selection& part) {
    const CodePlace place = place_of(profile.tables(), group.site);
    const Thread& thread = profile.tables().threads[group.thread];
    switch (key) {
    case Key::object:
        part.object = std::to_string(group.object);
        return std::string(base_name(profile.objects()[group.object].label()));
    case Key::thread:
        part.tid = thread.tid;
        return fmt::format("{} {}", thread.tid, thread.name);
    case Key::line:
        part.lines = {std::string(place.file), place.line, place.line};
        return place.line != 0 ? file_and_line(place.file, place.line) : "";
    default:
        part.function = place.label();
        return plain_name(part.function);
    }
}

std::vector<ReusePage::NamedCurve> make_curves(const Profile& profile, const Selection& selection, Overlay overlay,
                                               const Job& job) {
    constexpr std::size_t most_overlaid = 8;
    const double for_the_parts = overlay.phases || overlay.key ? 0.4 : 0;
    std::vector<ReusePage::NamedCurve> curves{{"all that is selected", 0}};
    std::vector<Selection> selections{selection};
    if (overlay.phases) {
        const Phases& phases = phases_of(profile, job.part(0, for_the_parts));
        for (std::uint32_t phase = 1; phase <= std::min(phases.names.size(), most_overlaid); ++phase) {
            Selection part = selection;
            part.phase = phase;
            curves.push_back({phases.label(phase), 0, phase});
            selections.push_back(with_phase_times(part, profile, job.quiet()));
        }
    } else if (const std::optional<Key> key = overlay.key) {
        const std::vector<Group> groups =
            Breakdown::of(profile, selection, {*key}, job.part(0, for_the_parts)).groups({*key}, *key == Key::object);
        for (std::size_t index = 0; index < std::min(groups.size(), most_overlaid); ++index) {
            Selection part = selection;
            if (std::string name = select_group(profile, groups[index], *key, part); !name.empty()) {
                curves.push_back({std::move(name), index});
                selections.push_back(std::move(part));
            }
        }
    }
    for (std::size_t index = 0; ReuseCurve & curve : reuse_curves(profile, selections, job.part(for_the_parts, 1))) {
        curves[index++].curve = std::move(curve);
    }
    const auto has_no_points = [](const ReusePage::NamedCurve& named) { return named.curve.points.empty(); };
    curves.erase(std::remove_if(curves.begin() + 1, curves.end(), has_no_points), curves.end());
    return curves;
}

QPolygonF curve_line(const Canvas& surface, const ReuseCurve& curve, double Share::*part) {
    QPolygonF line;
    for (const CurvePoint& point : curve.points) {
        line << surface.at(size_place(point.cache_bytes), point.miss_ratio.*part);
    }
    return line;
}

} // namespace

ReusePage::ReusePage(Workspace& workspace) : Page(workspace, "reuse", "Reuse") {
    overlay_->setObjectName("overlay");
    for (const Overlay& overlay : overlays) {
        // The command line goes by the data.
        overlay_->addItem(QString("Overlay ") + overlay.name, overlay.phases || overlay.key ? overlay.name : "none");
    }
    connect(overlay_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    controls().addWidget(overlay_);
    contents().addWidget(curve_plot_, 3);
    contents().addWidget(histogram_plot_, 2);
    curve_plot_->draw = [this](const Canvas& surface) { draw_curves(surface); };
    histogram_plot_->draw = [this](const Canvas& surface) { draw_histogram(surface); };
}

void ReusePage::refresh() {
    compute(
        overlay_->currentText().toStdString(),
        [overlay = overlays.at(static_cast<std::size_t>(overlay_->currentIndex()))](
            const Profile& profile, const Selection& selection, const Job& job) {
            return make_curves(profile, selection, overlay, job);
        },
        [this](const auto& curves) { show_curves(*curves); });
}

void ReusePage::show_curves(std::vector<NamedCurve> curves) {
    curves_ = std::move(curves);
    const ReuseCurve& whole = curves_.front().curve;
    Report report = reuse_report(*workspace().profile(), workspace().selection(), whole);
    set_notes(report.notes);
    table_ = std::move(report.table);
    if (whole.points.empty()) {
        show_empty(report.notes);
    }
    curve_plot_->set_heading(
        whole.is_exact()                   ? "Miss ratio by cache size (exact)"
        : whole.is_synthetic               ? "Miss ratio by cache size (estimated from synthetic addresses)"
        : whole.streams.traits.is_windowed ? "Miss ratio by cache size (measured in windows, with its range)"
        : whole.is_measured()              ? "Miss ratio by cache size (measured, with its 95% band)"
                                           : "Miss ratio by cache size (estimated from samples, with its 95% band)");
    histogram_plot_->set_heading(whole.is_measured() ? "Reuse distance (measured)" : "Reuse distance (estimated)");

    const double largest = largest_place(whole);
    std::map<double, QString> sizes;
    for (unsigned bits = 12; bits <= largest; bits += 2) {
        sizes[bits] = shown(format_size(std::uint64_t{1} << bits));
    }
    double tallest = 0.05;
    for (const DistanceBin& bin : distance_histogram(whole)) {
        tallest = std::max(tallest, bin.share);
    }
    const auto percent = [](double share) { return QString::number(100 * share, 'g', 3) + "%"; };
    curve_plot_->set_axis(QwtAxis::YLeft, 0, 1.1, percent);
    histogram_plot_->set_axis(QwtAxis::YLeft, 0, 1.25 * tallest, percent);
    histogram_plot_->setAxisMaxMajor(QwtAxis::YLeft, 4);
    for (Plot* plot : {curve_plot_, histogram_plot_}) {
        // The legend stands beyond the largest size.
        plot->set_axis(QwtAxis::XBottom, smallest_size_bits, largest + (curves_.size() > 1 ? 5 : 0), sizes);
        plot->setAxisMaxMinor(QwtAxis::YLeft, 0);
        plot->axisScaleDraw(QwtAxis::YLeft)->setMinimumExtent(8.0 * fontMetrics().averageCharWidth());
        plot->replot();
    }
}

QColor ReusePage::colour_of(const NamedCurve& curve) const {
    if (&curve == &curves_.front()) {
        return curves_.size() > 1 ? palette().color(QPalette::Text) : accent_colour(palette());
    }
    return curve.phase != 0 ? phase_line_colour(curve.phase, palette()) : series_colour(curve.colour);
}

void ReusePage::draw_caches(const Canvas& surface) const {
    QPainter& painter = surface.painter;
    painter.setRenderHint(QPainter::Antialiasing);
    const int line = fontMetrics().height();
    if (const std::uint64_t resolution = curves_.empty() ? 0 : curves_.front().curve.resolution;
        size_place(resolution) > smallest_size_bits + 2) {
        const QRectF blind(surface.area.topLeft(),
                           QPointF(surface.at(size_place(resolution), 0).x(), surface.area.bottom()));
        painter.fillRect(blind, translucent(Qt::gray, 45));
        painter.drawText(blind.topLeft() + QPointF(4, line), "unresolved");
    }
    if (const std::uint64_t reach = curves_.empty() ? 0 : curves_.front().curve.reach; reach != 0) {
        const QRectF unseen(QPointF(surface.at(size_place(reach), 0).x(), surface.area.top()),
                            QPointF(surface.at(largest_place(curves_.front().curve), 0).x(), surface.area.bottom()));
        if (unseen.width() > 0) {
            painter.fillRect(unseen, translucent(Qt::gray, 45));
            painter.drawText(unseen.adjusted(0, 1.5 * line, -4, 0), Qt::AlignRight | Qt::AlignTop | Qt::TextDontClip,
                             "extrapolated");
        }
    }
    for (const Cache& cache : workspace().profile()->tables().caches) {
        const double x = surface.at(size_place(cache.size), 0).x();
        painter.setPen(QPen(palette().color(QPalette::Text), 1, Qt::DashLine));
        painter.drawLine(QPointF(x, surface.area.top()), QPointF(x, surface.area.bottom()));
        painter.drawText(QPointF(x + 4, surface.area.top() + line),
                         shown(fmt::format("L{} {}", cache.level, format_size(cache.size))));
    }
}

void ReusePage::draw_curves(const Canvas& surface) const {
    draw_caches(surface);
    QPainter& painter = surface.painter;
    const int line = fontMetrics().height();
    QPointF legend(curves_.empty() ? 0 : surface.at(largest_place(curves_.front().curve), 0).x() + 10,
                   surface.area.top() + line);
    const auto legend_width = static_cast<int>(surface.area.right() - legend.x() - 26);
    for (const NamedCurve& named : curves_) {
        const bool is_whole = &named == &curves_.front();
        if (is_whole) {
            QPolygonF band = curve_line(surface, named.curve, &Share::low);
            std::reverse(band.begin(), band.end());
            painter.setPen(Qt::NoPen);
            painter.setBrush(translucent(colour_of(named), is_dark(palette()) ? 95 : 55));
            painter.drawPolygon(band + curve_line(surface, named.curve, &Share::high));
        }
        painter.setPen(QPen(colour_of(named), is_whole ? 3 : 2));
        painter.drawPolyline(curve_line(surface, named.curve, &Share::value));
        if (curves_.size() == 1) {
            break;
        }
        painter.drawLine(legend, legend + QPointF(20, 0));
        painter.setPen(palette().color(QPalette::Text));
        painter.drawText(
            legend + QPointF(26, line / 3.0),
            fontMetrics().elidedText(is_whole ? "selection" : shown(named.name), Qt::ElideMiddle, legend_width));
        legend.ry() += line + 2;
    }
}

void ReusePage::draw_histogram(const Canvas& surface) const {
    for (const DistanceBin& bin :
         curves_.empty() ? std::vector<DistanceBin>() : distance_histogram(curves_.front().curve)) {
        surface.painter.fillRect(surface.box(size_place(bin.low) + 0.04, 0, size_place(bin.high) - 0.04, bin.share),
                                 series_colour(0));
    }
    draw_caches(surface);
}

} // namespace memsample
