#include "pages/heap_page.hpp"

#include "analysis/layout/heatmap.hpp"
#include "report/heap_view.hpp"
#include "widgets/colours.hpp"
#include "pages/table_page.hpp"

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

} // namespace

struct HeapPage::Result {
    Report report;
    HeapCurve curve;
    std::vector<std::string> series_names;
    std::vector<Flame> flames;
    Range time;
};

HeapPage::HeapPage(Workspace& workspace, SourcePane& source)
    : Page(workspace, "heap"), flames_(new FlamePlot(workspace.profile()->chains())) {
    below_->setObjectName("below");
    below_->addItem("Flame graph of the bytes at the peak", "peak");
    below_->addItem("Flame graph of all bytes allocated", "allocated");
    below_->addItem("Flame graph of the bytes live at exit", "exit");
    below_->addItem("Flame graph of access samples", "samples");
    below_->addItem("Table of call chains", "table");
    connect(below_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    contents().addWidget(stack_, 1);
    contents().addWidget(below_, 0, Qt::AlignRight);
    contents().addWidget(flames_, 1);
    contents().addWidget(rows_, 1);
    rows_->hide();
    connect_rows(*rows_, workspace, source);
    stack_->draw = [this](const Canvas& surface) { draw_stack(surface); };
    stack_->on_drag = [&workspace](QRectF area) {
        const auto elapsed = [](double seconds) { return static_cast<std::uint64_t>(std::max(seconds, 0.0) * second); };
        workspace.select(&Selection::time, Range{elapsed(area.left()), elapsed(area.right()) + 1});
    };
}

void HeapPage::refresh() {
    compute(
        [metric = below_->currentData().toString()](const Profile& profile, const Selection& selection,
                                                    const Job& job) {
            HeapSurvey survey(profile, selection, job.part(0, 0.5));
            Result result{
                heap_report(profile, survey),
                survey.curve,
                {},
                stack_flames(profile.chains(), flame_weights(profile, selection, survey, metric, job.part(0.5, 1))),
                {survey.filter.times.front().begin, survey.filter.times.back().end}};
            for (const Id chain : std::span(survey.chains).first(survey.curve.points.front().series.size())) {
                result.series_names.push_back(survey.names.at(chain));
            }
            return result;
        },
        [this](Result result) { show_result(std::move(result)); });
}

void HeapPage::show_result(Result result) {
    curve_ = std::move(result.curve);
    series_names_ = std::move(result.series_names);
    time_ = result.time;
    const QString metric = below_->currentData().toString();
    rows_->setVisible(metric == "table");
    flames_->setVisible(metric != "table");
    rows_->set_table(std::move(result.report.table));
    flames_->set_heading(below_->currentText().replace("Flame graph of ", "By allocating call chain: "));
    const double all = result.flames.front().weight;
    flames_->set_flames(std::move(result.flames), [is_bytes = metric != "samples", all](double weight) {
        return is_bytes ? format_size(static_cast<std::uint64_t>(std::min(weight, 0x1p63)))
                        : format_percent(ratio(weight, all));
    });
    set_notes(result.report.notes);

    double highest = kib;
    for (const HeapCurve::Point& point : curve_.points) {
        highest = std::clamp(point.all.high, highest, 0x1p60);
    }
    std::map<double, QString> sizes;
    const std::uint64_t step = std::bit_floor(static_cast<std::uint64_t>(highest / 2));
    for (std::uint64_t bytes = 0; static_cast<double>(bytes) <= highest; bytes += step) {
        sizes[static_cast<double>(bytes)] = shown(format_size(bytes));
    }
    stack_->set_heading("Live bytes, with the total's 95% range");
    stack_->set_axis(QwtAxis::YLeft, 0, highest / (1 - legend_room), sizes);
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
