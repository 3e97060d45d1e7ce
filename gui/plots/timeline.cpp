#include "plots/timeline.hpp"

#include "analysis/layout/heatmap.hpp"
#include "models/qt_text.hpp"
#include "widgets/colours.hpp"
#include "pages/messages_page.hpp"

namespace memsample {
namespace {

constexpr double phase_strip_bottom = 0.58;

} // namespace

Timeline::Timeline(Workspace& workspace)
    : Plot("timeline"), workspace_(workspace), duration_(std::max(to_seconds(workspace.profile()->duration()), 1e-6)) {
    const bool has_messages = !workspace.profile()->session().message_chunks().empty();
    setFixedHeight((has_messages ? 8 : 5) * fontMetrics().height() + 12);
    setAxisVisible(QwtAxis::YLeft, false);
    setAxisScale(QwtAxis::YLeft, has_messages ? -1 : 0, 1);
    set_axis(QwtAxis::XBottom, 0, duration_, seconds_label);
    draw = [this](const Canvas& surface) { draw_run(surface); };
    on_drag = [this](QRectF area) {
        workspace_.select(&Selection::time, Range{to_elapsed(area.left()), to_elapsed(area.right()) + 1});
    };
    on_click = [this](QPointF point) {
        if (const Phases::Stretch* stretch = stretch_at(point.x())) {
            Selection selection = workspace_.selection();
            selection.phase = selection.phase == stretch->phase ? std::nullopt : std::optional(stretch->phase);
            selection.time.reset();
            workspace_.select(selection);
        }
    };
    on_hover = [this](QPointF point) {
        const Phases::Stretch* const stretch = stretch_at(point.x());
        setToolTip(plain_tip(
            (stretch != nullptr ? "Phase " + shown(workspace_.phases()->label(stretch->phase)) + "\n" : "") +
            "Click to select a phase, or drag to select a time. Grey shows the samples, and orange-red what "
            "was lost." +
            (messages_.ranks.empty() ? "" : " Below is each rank's time in MPI calls.") +
            (workspace_.profile()->tables().windows.size() > 1 ? " Marks point at the windows that are kept in full."
                                                               : "")));
    };
    workspace.on_selection.emplace_back([this] { replot(); });
    workspace.on_phases.emplace_back([this] { replot(); });
    job_.start([this, profile = workspace.profile()](const Job& job, const LatestJob::Post& post) {
        const std::size_t slices = std::clamp<std::uint64_t>(profile->session().sample_count() / 20, 20, 600);
        post([this, density = sample_density(*profile, slices, job)] {
            density_ = density;
            replot();
        });
        constexpr std::size_t message_columns = 240;
        post([this, lanes = message_lanes(*profile, {}, message_columns, job)] {
            messages_ = lanes;
            replot();
        });
    });
    replot();
}

const Phases::Stretch* Timeline::stretch_at(double seconds) const {
    const Phases* const phases = workspace_.phases();
    return phases != nullptr && !phases->stretches.empty() ? &phases->stretches[phases->stretch_at(to_elapsed(seconds))]
                                                           : nullptr;
}

void Timeline::draw_phases(const Canvas& surface, const Phases& phases) const {
    QPainter& painter = surface.painter;
    for (const Phases::Stretch& stretch : phases.stretches) {
        const double begin = to_seconds(stretch.time.begin);
        const double end = to_seconds(stretch.time.end);
        const QRectF strip = surface.box(begin, phase_strip_bottom, end, 1);
        painter.fillRect(strip, series_colour(stretch.phase - 1));
        painter.setPen(series_colour(stretch.phase - 1).lightnessF() < 0.4 ? Qt::white : Qt::black);
        const QString name = fontMetrics().elidedText(shown(phases.label(stretch.phase)), Qt::ElideRight,
                                                      static_cast<int>(strip.width()) - 6);
        painter.drawText(strip, Qt::AlignCenter,
                         name.size() > 3                                        ? name
                         : strip.width() > 2 * fontMetrics().averageCharWidth() ? QString::number(stretch.phase)
                                                                                : "");
        if (workspace_.selection().phase.value_or(stretch.phase) != stretch.phase) {
            painter.fillRect(surface.box(begin, 0, end, 1), translucent(palette().color(QPalette::Window), 190));
        }
    }
    painter.setPen(palette().color(QPalette::Text));
    if (static_cast<double>(phases.iteration_starts.size()) < surface.area.width() / 4) {
        for (const std::uint64_t start : phases.iteration_starts) {
            painter.drawLine(surface.at(to_seconds(start), phase_strip_bottom),
                             surface.at(to_seconds(start), phase_strip_bottom - 0.15));
        }
    }
}

void Timeline::draw_windows(const Canvas& surface) const {
    constexpr double mark_size = 5;
    const Profile& profile = *workspace_.profile();
    const QColor colour = palette().color(QPalette::Highlight);
    surface.painter.setPen(Qt::NoPen);
    surface.painter.setBrush(colour);
    for (const DetailWindow& window : profile.tables().windows) {
        // Most are far narrower than a pixel.
        const QRectF area = surface.box(to_seconds(profile.elapsed(window.start)), 0,
                                        to_seconds(profile.elapsed(window.end)), phase_strip_bottom);
        const QPointF top(area.center().x(), area.top());
        surface.painter.fillRect(area.adjusted(-0.5, 0, 0.5, 0), colour);
        surface.painter.drawPolygon(
            QPolygonF{top + QPointF(-mark_size, 0), top + QPointF(mark_size, 0), top + QPointF(0, 1.6 * mark_size)});
    }
}

void Timeline::draw_run(const Canvas& surface) const {
    const Profile& profile = *workspace_.profile();
    QPainter& painter = surface.painter;
    const double most = density_.empty() ? 1 : std::max(std::ranges::max(density_), 1.0);
    QPolygonF outline{surface.at(0, 0)};
    for (std::size_t slice = 0; slice < density_.size(); ++slice) {
        const double height = 0.9 * phase_strip_bottom * density_[slice] / most;
        outline << surface.at(duration_ * ratio(slice, density_.size()), height)
                << surface.at(duration_ * ratio(slice + 1, density_.size()), height);
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(translucent(Qt::gray, 150));
    painter.drawPolygon(outline << surface.at(duration_, 0));
    for (const Gap& gap : profile.tables().gaps) {
        const QRectF area = surface.box(to_seconds(profile.elapsed(gap.start)), 0, to_seconds(profile.elapsed(gap.end)),
                                        phase_strip_bottom);
        painter.fillRect(area.adjusted(-1, 0, 1, 0),
                         gap.kind == GapKind::paused ? QBrush(Qt::gray, Qt::BDiagPattern) : QBrush(loss_colour));
    }
    draw_windows(surface);
    draw_message_lanes(surface, messages_, -1, -0.05);
    if (workspace_.phases() != nullptr) {
        draw_phases(surface, *workspace_.phases());
    } else {
        painter.setPen(palette().color(QPalette::Text));
        painter.drawText(surface.box(0, phase_strip_bottom, duration_, 1), Qt::AlignCenter, "Looking for phases…");
    }
    if (workspace_.selection().time) {
        const Range time = selected_time(profile, workspace_.selection());
        const QColor veil = translucent(palette().color(QPalette::Window), 190);
        painter.fillRect(surface.box(0, 0, to_seconds(time.begin), 1), veil);
        painter.fillRect(surface.box(to_seconds(time.end), 0, duration_, 1), veil);
        painter.setPen(QPen(palette().color(QPalette::Highlight), 2));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(surface.box(to_seconds(time.begin), 0.02, to_seconds(time.end), 0.98));
    }
}

} // namespace memsample
