#include "pages/mappings_page.hpp"

#include "plots/time_plot.hpp"
#include "report/mappings_view.hpp"
#include "widgets/colours.hpp"

#include <numeric>

namespace memsample {
namespace {

QColor hot_colour(bool is_measured) {
    return translucent(series_colour(is_measured ? 1 : 0), 190);
}

/// A period may begin before its mapping was made, or end after it was gone.
Range drawn_time(const Profile& profile, const MappingUse& use, const MappingPeriod& period) {
    const DataObject& object = profile.objects()[use.object];
    const Range life{profile.elapsed(object.birth.value_or(0)), profile.elapsed(object.death.value_or(UINT64_MAX))};
    const Range& bounds = period.touched ? life : use.sampled_time;
    const std::uint64_t begin = std::max({period.time.begin, bounds.begin, life.begin});
    return {begin, std::max(std::min({period.time.end, bounds.end, life.end}), begin)};
}

QString hot_legend(const std::vector<MappingPeriod>& periods) {
    if (!periods.empty() && periods.back().touched) {
        const bool adds_up = periods.size() > 1 && periods.back().touched->time.begin < periods.front().time.end;
        return adds_up ? "touched since the start: measured" : "touched in each interval: measured";
    }
    const bool has_any =
        std::ranges::any_of(periods, [](const MappingPeriod& period) { return period.hot.bytes.has_value(); });
    return has_any ? "hot: estimated, with its 95% range" : "hot: too few samples to tell";
}

} // namespace

MappingsPage::MappingsPage(Workspace& workspace) : Page(workspace, "mappings", "Mapping") {
    follow(Follows::object);
    auto* const picture_column = new QVBoxLayout;
    picture_column->addWidget(history_, 1);
    picture_column->addWidget(legend_);
    auto* const row = new QHBoxLayout;
    row->addWidget(slices_, 1);
    row->addLayout(picture_column, 1);
    contents().addLayout(row);
    history_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    connect_rows(*slices_);
    slices_->on_current = [this](std::size_t index) { plot_mapping(slices_->subject_at(index).object); };
    history_->draw = [this](const Canvas& surface) { draw_history(surface); };
    history_->on_drag = [&workspace](QRectF area) { workspace.select(&Selection::time, dragged_time(area)); };
}

void MappingsPage::refresh() {
    compute(
        "",
        [](const Profile& profile, const Selection& selection, const Job& job) {
            Mappings mappings = survey_mappings(profile, selection, job);
            return Result{mappings_report(profile, selection, mappings), std::move(mappings.uses)};
        },
        [this](const auto& result) {
            result_ = result;
            plotted_ = nullptr;
            slices_->set_table(result->report.table);
            set_notes(result->report.notes);
            if (result->uses.empty()) {
                show_empty(result->report.notes);
            } else {
                plot_mapping(result->uses.front().object);
            }
        });
}

void MappingsPage::plot_mapping(Id object) {
    const auto use = std::ranges::find(result_->uses, object, &MappingUse::object);
    if (use == result_->uses.end()) {
        return;
    }
    plotted_ = &*use;
    std::uint64_t highest = mib;
    for (const MappingPeriod& period : use->periods) {
        highest = std::max(highest, period.hot.bytes ? period.hot.high : 0);
    }
    for (const ResidentLook& look : use->looks) {
        highest = std::max(highest, look.bytes);
    }
    highest = std::min(highest, std::uint64_t{1} << 60);
    history_->set_heading(shown(fmt::format(
        "{}: {}{}", fitted(workspace().profile()->objects()[use->object].label(), 40), format_size(use->bytes),
        use->processes > 1 ? fmt::format(", in {} processes", use->processes) : "")));
    history_->set_axis(QwtAxis::YLeft, 0, 1.1 * static_cast<double>(highest), size_ticks(0, highest, 4));
    history_->set_axis(QwtAxis::XBottom, to_seconds(use->whole.time.begin), to_seconds(use->whole.time.end),
                       seconds_label);
    history_->setAxisMaxMajor(QwtAxis::XBottom, 5);
    history_->replot();
    legend_->set_entries(
        {{Qt::gray, "resident, at each look"}, {hot_colour(use->whole.touched.has_value()), hot_legend(use->periods)}});
}

/// Nothing is known of what was resident before the first look.
void MappingsPage::draw_looks(const Canvas& surface) const {
    QPolygonF line;
    for (const ResidentLook& look : plotted_->looks) {
        line << surface.at(to_seconds(look.elapsed), static_cast<double>(look.bytes));
    }
    surface.painter.setRenderHint(QPainter::Antialiasing);
    surface.painter.setPen(QPen(Qt::gray, 2));
    surface.painter.setBrush(Qt::gray);
    surface.painter.drawPolyline(line);
    for (const QPointF& point : line) {
        surface.painter.drawEllipse(point, 2.5, 2.5);
    }
}

void MappingsPage::draw_history(const Canvas& surface) const {
    if (plotted_ == nullptr) {
        return;
    }
    for (const MappingPeriod& period : plotted_->periods) {
        const Range time = drawn_time(*workspace().profile(), *plotted_, period);
        // The estimate would hide the measurement, and says less.
        const std::uint64_t bytes = period.touched ? period.touched->touched.bytes : period.hot.bytes.value_or(0);
        surface.painter.fillRect(
            surface.box(to_seconds(time.begin), 0, to_seconds(time.end), static_cast<double>(bytes)),
            hot_colour(period.touched.has_value()));
        if (!period.touched && period.hot.bytes) {
            const double middle = to_seconds(std::midpoint(time.begin, time.end));
            surface.painter.drawLine(surface.at(middle, static_cast<double>(period.hot.low)),
                                     surface.at(middle, static_cast<double>(period.hot.high)));
        }
    }
    draw_looks(surface);
}

} // namespace memsample
