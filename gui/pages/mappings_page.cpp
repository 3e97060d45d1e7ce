#include "pages/mappings_page.hpp"

#include "report/mappings_view.hpp"
#include "widgets/colours.hpp"
#include "pages/table_page.hpp"
#include "plots/timeline.hpp"

#include <bit>
#include <numeric>

namespace memsample {

MappingsPage::MappingsPage(Workspace& workspace, SourcePane& source) : Page(workspace, "mappings") {
    contents().addWidget(history_, 1);
    contents().addWidget(slices_, 1);
    connect_rows(*slices_, workspace, source);
    slices_->on_current = [this, show_source = slices_->on_current](std::size_t row) {
        plot_mapping(slices_->subject_at(row).object);
        show_source(row);
    };
    history_->draw = [this](const Canvas& surface) { draw_history(surface); };
    history_->on_drag = [&workspace](QRectF area) {
        workspace.select(&Selection::time, Range{to_elapsed(area.left()), to_elapsed(area.right()) + 1});
    };
}

void MappingsPage::refresh() {
    compute(
        [](const Profile& profile, const Selection& selection, const Job& job) {
            Mappings mappings = survey_mappings(profile, selection, job);
            return std::pair(mappings_report(profile, selection, mappings), std::move(mappings.uses));
        },
        [this](std::pair<Report, std::vector<MappingUse>> result) {
            uses_ = std::move(result.second);
            slices_->set_table(std::move(result.first.table));
            set_notes(result.first.notes);
            plot_mapping(uses_.empty() ? 0 : uses_.front().object);
        });
}

void MappingsPage::plot_mapping(Id object) {
    const auto use = std::ranges::find(uses_, object, &MappingUse::object);
    history_->setVisible(use != uses_.end());
    if (use == uses_.end()) {
        return;
    }
    periods_ = use->periods;
    std::uint64_t highest = mib;
    for (const MappingPeriod& period : periods_) {
        highest = std::max({highest, period.resident_bytes.value_or(0), period.hot.bytes ? period.hot.high : 0});
    }
    highest = std::min(highest, std::uint64_t{1} << 60);
    std::map<double, QString> sizes;
    for (std::uint64_t bytes = 0; bytes <= highest; bytes += std::bit_floor(highest / 3)) {
        sizes[static_cast<double>(bytes)] = shown(format_size(bytes));
    }
    history_->set_heading(
        shown(fmt::format("{}: {}, in {} process{}", workspace().profile()->objects()[use->object].name,
                          format_size(use->bytes), use->processes, use->processes == 1 ? "" : "es")));
    history_->set_axis(QwtAxis::YLeft, 0, 1.3 * static_cast<double>(highest), sizes);
    history_->set_axis(QwtAxis::XBottom, to_seconds(use->whole.time.begin), to_seconds(use->whole.time.end),
                       seconds_label);
    history_->replot();
}

void MappingsPage::draw_history(const Canvas& surface) const {
    const QColor resident = translucent(Qt::gray, 110);
    const QColor hot = series_colour(0);
    const QColor touched = translucent(series_colour(1), 170);
    std::uint64_t coarsest = 0;
    for (const MappingPeriod& period : periods_) {
        const auto fill = [&](std::uint64_t bytes, const QBrush& brush) {
            surface.painter.fillRect(
                surface.box(to_seconds(period.time.begin), 0, to_seconds(period.time.end), static_cast<double>(bytes)),
                brush);
        };
        fill(period.resident_bytes.value_or(0), resident);
        // The estimate would hide the measurement, and says less.
        if (period.touched) {
            fill(period.touched->touched.bytes, touched);
        } else if (period.hot.bytes) {
            fill(*period.hot.bytes, hot);
            const double middle = to_seconds(std::midpoint(period.time.begin, period.time.end));
            surface.painter.drawLine(surface.at(middle, static_cast<double>(period.hot.low)),
                                     surface.at(middle, static_cast<double>(period.hot.high)));
            coarsest = std::max(coarsest, period.hot.granule);
        }
    }
    if (!periods_.empty() && periods_.back().touched) {
        const bool adds_up = periods_.size() > 1 && periods_.back().touched->time.begin < periods_.front().time.end;
        draw_legend(surface,
                    {{resident, "resident"},
                     {touched, adds_up ? "touched since the start: measured" : "touched in each interval: measured"}});
        return;
    }
    draw_legend(surface, {{resident, "resident"},
                          {hot, coarsest != 0 ? shown("hot: estimated in steps of up to " + format_size(coarsest) +
                                                      ", with its 95% range")
                                              : "hot: too few samples to tell"}});
}

} // namespace memsample
