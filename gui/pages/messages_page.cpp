#include "pages/messages_page.hpp"

#include "plots/message_lanes.hpp"
#include "plots/time_plot.hpp"
#include "widgets/colours.hpp"

namespace memsample {
namespace {

/// Lanes lie from 0 to 1, and the legend above.
constexpr double top_of_legend = 1.12;

} // namespace

MessagesPage::MessagesPage(Workspace& workspace) : Page(workspace, "messages", "Messages") {
    contents().addWidget(plot_, 1);
    contents().addWidget(rows_, 1);
    lead_rows_to_lines(*rows_);
    plot_->set_heading("Share of each rank's time in MPI calls");
    plot_->draw = [this](const Canvas& surface) {
        std::vector<std::pair<QColor, QString>> legend;
        legend.reserve(EnumNames<MessageKind>::names.size());
        for (const char* const kind : EnumNames<MessageKind>::names) {
            legend.emplace_back(series_colour(legend.size()), kind);
        }
        draw_legend(surface, legend);
        draw_message_lanes(surface, lanes_, lanes_.ranks.size(), 0, 1);
    };
    plot_->on_drag = [&workspace](QRectF area) { workspace.select(&Selection::time, dragged_time(area)); };
    plot_->on_hover = [this](QPointF point) { describe(point); };
}

void MessagesPage::refresh() {
    compute(
        "",
        [](const Profile& profile, const Selection& selection, const Job& job) {
            constexpr std::size_t columns = 240;
            Report report = messages_view(profile, {selection}, job.part(0, 0.5));
            return Result{std::move(report), message_lanes(profile, selection, columns, job.part(0.5, 1))};
        },
        [this](const auto& result) {
            rows_->set_table(result->report.table);
            set_notes(result->report.notes);
            show_lanes(result->lanes);
            if (result->report.table.rows.empty()) {
                show_empty(result->report.notes);
            }
        });
}

void MessagesPage::show_lanes(MessageLanes lanes) {
    constexpr std::size_t most_labels = 10;
    lanes_ = std::move(lanes);
    std::map<double, QString> labels;
    for (std::size_t index = 0; const auto& [rank_plus_one, slots] : lanes_.ranks) {
        if (index++ % (lanes_.ranks.size() / most_labels + 1) == 0) {
            labels[1 - (static_cast<double>(index) - 0.5) / static_cast<double>(lanes_.ranks.size())] =
                rank_plus_one != 0 ? QString("rank %1").arg(rank_plus_one - 1) : "";
        }
    }
    plot_->setVisible(!lanes_.ranks.empty());
    plot_->set_axis(QwtAxis::YLeft, 0, top_of_legend, labels);
    plot_->set_axis(QwtAxis::XBottom, to_seconds(lanes_.time.begin), to_seconds(lanes_.time.end), seconds_label);
    plot_->replot();
}

void MessagesPage::describe(QPointF point) {
    if (lanes_.ranks.empty() || point.y() > 1) {
        plot_->setToolTip({});
        return;
    }
    const auto index_at = [](double place, std::size_t count) {
        return std::min(static_cast<std::size_t>(std::max(place, 0.0) * static_cast<double>(count)), count - 1);
    };
    const auto& [rank_plus_one, slots] =
        *std::next(lanes_.ranks.begin(), static_cast<std::ptrdiff_t>(index_at(1 - point.y(), lanes_.ranks.size())));
    const MessageLanes::Slot& slot = slots[index_at(
        (point.x() - to_seconds(lanes_.time.begin)) / to_seconds(lanes_.time.end - lanes_.time.begin), slots.size())];
    plot_->setToolTip(shown(fmt::format("{} calls with {} start in these {}{}", format_count(slot.calls),
                                        format_size(slot.bytes), format_seconds(lanes_.column_time() / second),
                                        rank_plus_one != 0 ? fmt::format(" of rank {}", rank_plus_one - 1) : "")));
}

} // namespace memsample
