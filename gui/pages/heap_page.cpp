#include "pages/heap_page.hpp"

#include "plots/time_plot.hpp"
#include "report/heap_view.hpp"
#include "widgets/colours.hpp"

#include <numeric>

namespace memsample {
namespace {

/// Of the plot's height, above the curve.
constexpr double legend_room = 0.36;

std::map<Id, double> flame_weights(const Profile& profile, const Selection& selection, const HeapSurvey& survey,
                                   const QString& metric, const Job& job) {
    if (metric == "samples") {
        return samples_by_chain(profile, selection, job);
    }
    std::map<Id, double> weights = survey.curve.at_peak;
    for (const auto& [chain, use] : survey.history.chains) {
        weights[chain] = metric == "allocated" ? use.level.allocated.total()
                         : metric == "exit"    ? use.level.at_exit.total()
                                               : weights[chain];
    }
    return weights;
}

std::vector<FlameFrame> frames_of_chains(const HeapChains& chains, const std::map<Id, double>& weights,
                                         bool are_bytes) {
    const std::vector<Flame> flames = stack_flames(chains, weights);
    std::vector<FlameFrame> frames;
    frames.reserve(flames.size());
    for (const Flame& flame : flames) {
        const CodePlace& place = chains.place(flame.chain);
        frames.push_back({flame.depth,
                          flame.start,
                          flame.weight,
                          flame.depth == 0 ? "all" : shown(place.describe()),
                          shown(are_bytes ? format_size(static_cast<std::uint64_t>(std::min(flame.weight, 0x1p63)))
                                          : format_percent(ratio(flame.weight, flames.front().weight))),
                          {.file = std::string(place.file), .line = place.line}});
    }
    return frames;
}

} // namespace

struct HeapPage::Result {
    Report report;
    HeapCurve curve;
    std::vector<std::string> series_names;
    std::vector<FlameFrame> frames;
    Range time;
};

HeapPage::HeapPage(Workspace& workspace)
    : Page(workspace, "heap", "Heap"), flames_(new FlamePlot(workspace)),
      to_line_(make_button("to line", "", [this] { this->workspace().lead_to("source", picked_); })) {
    below_->setObjectName("below");
    below_->addItem("Flame graph of the bytes at the peak", "peak");
    below_->addItem("Flame graph of all bytes allocated", "allocated");
    below_->addItem("Flame graph of the bytes live at exit", "exit");
    below_->addItem("Flame graph of access samples", "samples");
    below_->addItem("Table of call chains", "table");
    connect(below_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    auto* const row = new QHBoxLayout;
    row->addWidget(below_);
    row->addStretch();
    row->addWidget(to_line_);
    contents().addWidget(stack_, 1);
    contents().addLayout(row);
    contents().addWidget(flames_->scroller(), 1);
    contents().addWidget(rows_, 1);
    rows_->hide();
    offer_line({});
    lead_rows_to_lines(*rows_);
    rows_->on_current = [this](std::size_t index) { offer_line(Focus::on(rows_->subject_at(index))); };
    flames_->on_picked = [this](const FlameFrame& frame) { offer_line(frame.focus); };
    stack_->draw = [this](const Canvas& surface) { draw_stack(surface); };
    stack_->on_drag = [&workspace](QRectF area) { workspace.select(&Selection::time, dragged_time(area)); };
}

void HeapPage::offer_line(const Focus& focus) {
    picked_ = focus;
    to_line_->setEnabled(focus.line != 0);
    to_line_->setText(focus.line != 0 ? without_mnemonics(shown("Show " + file_and_line(focus.file, focus.line)))
                                      : "Pick a frame to see its line");
}

void HeapPage::refresh() {
    const QString metric = below_->currentData().toString();
    compute(
        metric.toStdString(),
        [metric](const Profile& profile, const Selection& selection, const Job& job) {
            const HeapSurvey survey(profile, selection, job.part(0, 0.5));
            Result result{heap_report(profile, survey),
                          survey.curve,
                          {},
                          frames_of_chains(profile.chains(),
                                           flame_weights(profile, selection, survey, metric, job.part(0.5, 1)),
                                           metric != "samples"),
                          {survey.filter.times.front().begin, survey.filter.times.back().end}};
            for (const Id chain : std::span(survey.chains).first(survey.curve.points.front().series.size())) {
                result.series_names.push_back(survey.names.at(chain));
            }
            return result;
        },
        [this](const auto& result) { show_result(*result); });
}

void HeapPage::show_result(const Result& result) {
    curve_ = result.curve;
    series_names_ = result.series_names;
    time_ = result.time;
    const bool shows_table = below_->currentData() == "table";
    rows_->setVisible(shows_table);
    flames_->scroller()->setVisible(!shows_table);
    rows_->set_table(result.report.table);
    flames_->set_frames(result.frames);
    offer_line({});
    set_notes(result.report.notes);
    if (result.report.table.rows.empty()) {
        show_empty(result.report.notes);
    }

    double highest = kib;
    for (const HeapCurve::Point& point : curve_.points) {
        highest = std::clamp(point.all.high, highest, 0x1p60);
    }
    stack_->set_heading("Live bytes, with the total's 95% range");
    stack_->set_axis(QwtAxis::YLeft, 0, highest / (1 - legend_room),
                     size_ticks(0, static_cast<std::uint64_t>(highest), 5));
    stack_->set_axis(QwtAxis::XBottom, to_seconds(time_.begin), to_seconds(time_.end), seconds_label);
    stack_->replot();
}

void HeapPage::draw_stack(const Canvas& surface) const {
    QPainter& painter = surface.painter;
    const auto outline = [&](auto height_of) {
        QPolygonF line;
        for (std::size_t index = 0; index < curve_.points.size(); ++index) {
            const std::uint64_t end = index + 1 < curve_.points.size() ? curve_.points[index + 1].time : time_.end;
            const double height = height_of(curve_.points[index]);
            line << surface.at(to_seconds(curve_.points[index].time), height) << surface.at(to_seconds(end), height);
        }
        return line;
    };
    const int line = fontMetrics().height();
    constexpr std::size_t columns = 2;
    const double column_width = surface.area.width() / columns;
    // From the top layer down, each over the one before.
    for (std::size_t layer = series_names_.size() + (series_names_.empty() ? 0 : 1); layer-- > 0;) {
        const bool is_rest = layer == series_names_.size();
        const QColor colour = is_rest ? QColor(Qt::gray) : series_colour(layer);
        QPolygonF shape = outline([&](const HeapCurve::Point& point) {
            return is_rest ? point.all.value
                           : std::accumulate(point.series.begin(),
                                             point.series.begin() + static_cast<std::ptrdiff_t>(layer) + 1, 0.0);
        });
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour);
        painter.drawPolygon(shape << surface.at(to_seconds(time_.end), 0) << surface.at(to_seconds(time_.begin), 0));
        const std::size_t row = layer / columns;
        const QPointF key = surface.area.topLeft() + QPointF(6 + column_width * static_cast<double>(layer % columns),
                                                             3 + line * static_cast<double>(row));
        painter.drawRect(QRectF(key + QPointF(0, 3), QSizeF(line - 5, line - 5)));
        painter.setPen(palette().color(QPalette::Text));
        painter.drawText(key + QPointF(line, fontMetrics().ascent()),
                         fontMetrics().elidedText(is_rest ? "all others" : shown(series_names_[layer]), Qt::ElideMiddle,
                                                  static_cast<int>(column_width) - 2 * line));
    }
    painter.setPen(QPen(translucent(palette().color(QPalette::Text), 150), 1, Qt::DotLine));
    painter.drawPolyline(outline([](const HeapCurve::Point& point) { return point.all.low; }));
    painter.drawPolyline(outline([](const HeapCurve::Point& point) { return point.all.high; }));
}

} // namespace memsample
