#include "plots/timeline.hpp"

#include "models/qt_text.hpp"
#include "plots/message_lanes.hpp"
#include "widgets/colours.hpp"

namespace memsample {
namespace {

QString thread_lane_name(const Profile& profile, Id id) {
    const Thread& thread = profile.tables().threads[id];
    const std::uint32_t rank_plus_one = profile.tables().processes[thread.process].rank_plus_one;
    return shown(fmt::format("{}{} {}", rank_plus_one != 0 ? fmt::format("rank {}: ", rank_plus_one - 1) : "",
                             thread.name, thread.tid));
}

} // namespace

Timeline::Timeline(Workspace& workspace)
    : TimePlot("timeline", 1, 0), workspace_(workspace),
      duration_(std::max(to_seconds(workspace.profile()->duration()), 1e-6)) {
    draw = [this](const Canvas& surface) { draw_run(surface); };
    on_drag = [this](QRectF area) { workspace_.select(&Selection::time, dragged_time(area)); };
    on_click = [this](QPointF point) { select_at(point); };
    on_hover = [this](QPointF point) { workspace_.show_hint(hint_at(point)); };
    on_leave = [this] { workspace_.show_hint({}); };
    workspace.on_step.add([this] { replot(); });
    workspace.on_survey.add([this] { arrange_lanes(); });
    job_.start([this, profile = workspace.profile()](const Job& job, const LatestJob::Post& post) {
        constexpr std::size_t message_columns = 240;
        post([this, lanes = message_lanes(*profile, {}, message_columns, job)] {
            messages_ = lanes;
            arrange_lanes();
        });
    });
    show_span(std::nullopt);
    arrange_lanes();
}

void Timeline::show_span(std::optional<Range> span) {
    setAxisScale(QwtAxis::XBottom, span ? to_seconds(span->begin) : 0, span ? to_seconds(span->end) : duration_);
    replot();
}

void Timeline::fit_to_window(int window_height) {
    const auto most = static_cast<std::size_t>(std::clamp(window_height / (7 * fontMetrics().height()), 2, 16));
    if (std::exchange(most_lanes_, most) != most) {
        arrange_lanes();
    }
}

QStringList Timeline::lane_names() const {
    QStringList names;
    std::ranges::transform(lanes_, std::back_inserter(names), &Lane::name);
    return names;
}

double Timeline::phase_top() const {
    return lanes_.size() > 1 ? -1.5 : -1;
}

void Timeline::add_thread_lanes(const RunActivity& activity, std::size_t room) {
    // A helper thread with a stray sample is not worth a lane.
    constexpr double least_of_busiest = 0.02;
    std::vector<RunActivity::Lane> busy = activity.lanes;
    std::erase_if(busy,
                  [&](const auto& lane) { return lane.weight < least_of_busiest * activity.lanes.front().weight; });
    if (busy.size() < 2 || room < 2 || busy.size() <= messages_.ranks.size()) {
        lanes_.push_back({"Samples", activity.density});
        return;
    }
    const bool has_others = busy.size() > room;
    busy.resize(has_others ? room - 1 : busy.size());
    const Tables& tables = workspace_.profile()->tables();
    std::ranges::sort(busy, {}, [&](const RunActivity::Lane& lane) {
        const Thread& thread = tables.threads[lane.thread];
        return std::pair(tables.processes[thread.process].rank_plus_one, thread.tid);
    });
    std::vector<double> others = activity.density;
    for (RunActivity::Lane& lane : busy) {
        std::ranges::transform(others, lane.density, others.begin(), std::minus());
        lanes_.push_back({thread_lane_name(*workspace_.profile(), lane.thread), std::move(lane.density), lane.thread});
    }
    if (has_others) {
        lanes_.push_back({QString("%1 more threads").arg(activity.threads - busy.size()), std::move(others)});
    }
}

void Timeline::arrange_lanes() {
    lanes_.clear();
    const std::size_t ranks = std::min(messages_.ranks.size(), most_lanes_ - 1);
    add_thread_lanes(workspace_.activity() != nullptr ? *workspace_.activity() : RunActivity{}, most_lanes_ - ranks);
    thread_lanes_ = lanes_.size();
    for (auto rank = messages_.ranks.begin(); lanes_.size() < thread_lanes_ + ranks; ++rank) {
        lanes_.push_back(rank->first != 0 ? Lane{QString("MPI, rank %1").arg(rank->first - 1), {}, 0, rank->first - 1}
                                          : Lane{"MPI"});
    }
    const double lane_height = fontMetrics().height() * (lanes_.size() > 1 ? 0.95 : 1.35);
    const auto count = static_cast<double>(lanes_.size());
    setFixedHeight(static_cast<int>((count - phase_top()) * lane_height) + margins_height());
    setAxisScale(QwtAxis::YLeft, count, phase_top());
    replot();
}

const Phases::Stretch* Timeline::stretch_at(double seconds) const {
    const Phases* const phases = workspace_.phases();
    return phases != nullptr && !phases->stretches.empty() ? &phases->stretches[phases->stretch_at(to_elapsed(seconds))]
                                                           : nullptr;
}

/// Null unless that lane is of one thread or rank.
const Timeline::Lane* Timeline::lane_at(double y) const {
    const Lane& lane = lanes_[std::min(static_cast<std::size_t>(std::max(y, 0.0)), lanes_.size() - 1)];
    return y >= 0 && (lane.thread != 0 || lane.rank) ? &lane : nullptr;
}

/// A second click on the same thing undoes the first.
void Timeline::select_at(QPointF point) {
    Selection selection = workspace_.selection();
    if (const Lane* const lane = lane_at(point.y()); lane != nullptr && lane->rank) {
        selection.ranks =
            selection.ranks == std::vector{*lane->rank} ? std::vector<std::uint32_t>() : std::vector{*lane->rank};
    } else if (lane != nullptr) {
        const std::uint32_t tid = workspace_.profile()->tables().threads[lane->thread].tid;
        selection.tid = selection.tid == tid ? std::nullopt : std::optional(tid);
    } else if (const Phases::Stretch* const stretch = stretch_at(point.x())) {
        selection.phase = selection.phase == stretch->phase ? std::nullopt : std::optional(stretch->phase);
        selection.time.reset();
    } else if (workspace_.is_survey_cancelled()) {
        workspace_.start_survey();
        replot();
    }
    workspace_.select(selection);
}

QString Timeline::hint_at(QPointF point) const {
    if (const Lane* const lane = lane_at(point.y())) {
        return lane->name + (lane->rank ? ": the time in sends, receives, collectives and waits." : ": its samples.") +
               " Click to select it, or drag to select a time.";
    }
    const Phases::Stretch* const stretch = stretch_at(point.x());
    return (stretch != nullptr ? "Phase " + shown(workspace_.phases()->label(stretch->phase)) + ". Click to select it. "
                               : "") +
           "Drag to select a time." +
           (workspace_.profile()->tables().gaps.empty() ? ""
                                                        : " Orange-red marks lost samples, and hatching a pause.") +
           (workspace_.profile()->tables().windows.size() > 1
                ? " Blue marks point at the windows that are kept in full."
                : "");
}

void Timeline::draw_lanes(const Canvas& surface) const {
    // The lanes of single threads share a scale, so that a busier one looks it.
    double busiest = 1;
    for (const Lane& lane : lanes_) {
        busiest = lane.thread != 0 ? std::max(busiest, std::ranges::max(lane.density)) : busiest;
    }
    surface.painter.setPen(Qt::NoPen);
    surface.painter.setBrush(translucent(surface.palette.color(QPalette::Text), 105));
    for (double bottom = 1; const Lane& lane : std::span(lanes_).first(thread_lanes_)) {
        const double most =
            lane.thread != 0 || lane.density.empty() ? busiest : std::max(std::ranges::max(lane.density), 1.0);
        QPolygonF outline{surface.at(0, bottom)};
        for (std::size_t slice = 0; slice < lane.density.size(); ++slice) {
            const double top = bottom - 0.88 * std::max(lane.density[slice], 0.0) / most;
            outline << surface.at(duration_ * ratio(slice, lane.density.size()), top)
                    << surface.at(duration_ * ratio(slice + 1, lane.density.size()), top);
        }
        outline << surface.at(duration_, bottom++);
        // Far outside the canvas, a raster engine would overflow.
        for (QPointF& corner : outline) {
            corner.setX(std::clamp(corner.x(), surface.area.left() - 1, surface.area.right() + 1));
        }
        surface.painter.drawPolygon(outline);
    }
    draw_message_lanes(surface, messages_, lanes_.size() - thread_lanes_, static_cast<double>(lanes_.size()),
                       static_cast<double>(thread_lanes_));
}

void Timeline::draw_gaps_and_windows(const Canvas& surface) const {
    constexpr double mark_size = 5;
    const Profile& profile = *workspace_.profile();
    const auto area_of = [&](std::uint64_t start, std::uint64_t end) {
        // Most are far narrower than a pixel.
        return surface
            .box(to_seconds(profile.elapsed(start)), static_cast<double>(lanes_.size()),
                 to_seconds(profile.elapsed(end)), 0)
            .adjusted(-0.75, 0, 0.75, 0);
    };
    for (const Gap& gap : profile.tables().gaps) {
        surface.painter.fillRect(area_of(gap.start, gap.end) & surface.area,
                                 gap.kind == GapKind::paused ? hatching(surface.palette) : QBrush(loss_colour));
    }
    const QColor colour = accent_colour(surface.palette);
    surface.painter.setPen(Qt::NoPen);
    surface.painter.setBrush(colour);
    for (const DetailWindow& window : profile.tables().windows) {
        const QRectF area = area_of(window.start, window.end) & surface.area;
        const QPointF top(area.center().x(), area.top());
        if (!area.isEmpty()) {
            surface.painter.fillRect(area, translucent(colour, area.width() > 2 * mark_size ? 70 : 255));
            surface.painter.drawPolygon(QPolygonF{top + QPointF(-mark_size, 0), top + QPointF(mark_size, 0),
                                                  top + QPointF(0, 1.6 * mark_size)});
        }
    }
}

void Timeline::draw_phases(const Canvas& surface, const Phases& phases) const {
    QPainter& painter = surface.painter;
    painter.setPen(Qt::black);
    for (const Phases::Stretch& stretch : phases.stretches) {
        const QRectF strip =
            surface.box(to_seconds(stretch.time.begin), 0, to_seconds(stretch.time.end), phase_top()) & surface.area;
        painter.fillRect(strip, phase_colour(stretch.phase));
        if (strip.width() > 1.5 * fontMetrics().averageCharWidth()) {
            const QString name = fontMetrics().elidedText(shown(phases.label(stretch.phase)), Qt::ElideRight,
                                                          static_cast<int>(strip.width()) - 6);
            painter.drawText(strip, Qt::AlignCenter, name.size() > 4 ? name : QString::number(stretch.phase));
        }
    }
    const double visible_part = (surface.x_map.s2() - surface.x_map.s1()) / duration_;
    if (visible_part * static_cast<double>(phases.iteration_starts.size()) < surface.area.width() / 4) {
        for (const std::uint64_t start : phases.iteration_starts) {
            painter.drawLine(surface.at(to_seconds(start), 0), surface.at(to_seconds(start), phase_top() / 4));
        }
    }
}

void Timeline::draw_selection(const Canvas& surface) const {
    const Selection& selection = workspace_.selection();
    const auto bottom = static_cast<double>(lanes_.size());
    const auto veil = [&](double left, double low, double right, double high) {
        surface.painter.fillRect(surface.box(left, low, right, high) & surface.area,
                                 translucent(surface.palette.color(QPalette::Window), 185));
    };
    if (selection.phase && workspace_.phases() != nullptr) {
        for (const Phases::Stretch& stretch : workspace_.phases()->stretches) {
            if (stretch.phase != *selection.phase) {
                veil(to_seconds(stretch.time.begin), bottom, to_seconds(stretch.time.end), phase_top());
            }
        }
    }
    const std::vector<char> threads = selected_threads(workspace_.profile()->tables(), selection);
    for (double top = 0; const Lane& lane : lanes_) {
        const bool is_other_rank =
            lane.rank && !selection.ranks.empty() && std::ranges::count(selection.ranks, *lane.rank) == 0;
        if (is_other_rank || (lane.thread != 0 && threads[lane.thread] == 0)) {
            veil(0, top + 1, duration_, top);
        }
        ++top;
    }
    if (selection.time) {
        const Range time = selected_time(*workspace_.profile(), selection);
        veil(0, bottom, to_seconds(time.begin), phase_top());
        veil(to_seconds(time.end), bottom, duration_, phase_top());
        surface.painter.setPen(QPen(accent_colour(surface.palette), 2));
        surface.painter.setBrush(Qt::NoBrush);
        surface.painter.drawRect(
            (surface.box(to_seconds(time.begin), bottom, to_seconds(time.end), phase_top()) & surface.area)
                .adjusted(1, 1, -1, -1));
    }
}

void Timeline::draw_run(const Canvas& surface) const {
    draw_lanes(surface);
    draw_gaps_and_windows(surface);
    if (workspace_.phases() != nullptr) {
        draw_phases(surface, *workspace_.phases());
    } else {
        surface.painter.setPen(surface.palette.color(QPalette::Text));
        surface.painter.drawText(surface.box(0, 0, duration_, phase_top()) & surface.area, Qt::AlignCenter,
                                 workspace_.is_survey_cancelled() ? "Click here to look for phases"
                                                                  : "Looking for phases…");
    }
    draw_selection(surface);
}

void Timeline::draw_margins(QPainter& painter) const {
    constexpr int margin = 8;
    draw_time_ticks(painter, Qt::TopEdge);
    const auto name = [&](const QString& text, double top, double bottom) {
        painter.drawText(QRectF(0, y_of(top), gutter() - margin, y_of(bottom) - y_of(top)),
                         Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip,
                         painter.fontMetrics().elidedText(text, Qt::ElideMiddle, gutter() - 2 * margin));
    };
    name("Phases", phase_top(), 0);
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * (lanes_.size() > 1 ? 0.9 : 1));
    painter.setFont(small);
    for (double top = 0; const Lane& lane : lanes_) {
        name(lane.name, top, top + 1);
        ++top;
    }
}

} // namespace memsample
