#include "pages/overhead_page.hpp"

#include "report/overhead_view.hpp"
#include "widgets/colours.hpp"

#include <QGridLayout>

#include <cmath>

namespace memsample {
namespace {

Spread slowdown_of(const ModeCost& cost) {
    return {cost.slowdown.value, cost.slowdown.low.value_or(cost.slowdown.value),
            cost.slowdown.high.value_or(cost.slowdown.value)};
}

/// One that runs off the scale has no cap there.
void draw_whisker(QPainter& painter, QPointF from, QPointF to, bool ends_at_to = true) {
    const QPointF cap = std::abs(from.y() - to.y()) < 0.5 ? QPointF(0, 3) : QPointF(3, 0);
    painter.drawLine(from, to);
    painter.drawLine(from - cap, from + cap);
    if (ends_at_to) {
        painter.drawLine(to - cap, to + cap);
    }
}

Plot* bar_plot(const char* name, const QString& heading, const std::vector<ModeCost>& costs,
               const std::function<Spread(const ModeCost&)>& measure, const std::function<QString(double)>& label) {
    auto* const plot = new Plot(name);
    plot->set_heading(heading);
    std::map<double, QString> modes;
    double longest = 1e-9;
    for (const ModeCost& cost : costs) {
        modes[-static_cast<double>(modes.size())] = plot->fontMetrics().elidedText(
            shown(cost.mode), Qt::ElideRight, 22 * plot->fontMetrics().averageCharWidth());
        longest = std::max(longest, std::min(measure(cost).most, 2 * measure(cost).mean));
    }
    plot->set_axis(QwtAxis::YLeft, 0.4 - static_cast<double>(costs.size()), 0.6, modes);
    plot->set_axis(QwtAxis::XBottom, 0, 1.35 * longest, std::map<double, QString>{{0, "0"}});
    plot->draw = [=](const Canvas& surface) {
        for (double y = 0; const ModeCost& cost : costs) {
            const Spread spread = measure(cost);
            surface.painter.fillRect(surface.box(0, y - 0.36, spread.mean, y + 0.36),
                                     cost.mode == native_mode ? QColor(Qt::gray) : series_colour(cost.source ? 0 : 1));
            draw_whisker(surface.painter, surface.at(spread.least, y), surface.at(std::min(spread.most, longest), y),
                         spread.most <= longest);
            surface.painter.drawText(surface.at(std::min(spread.most, longest), y) +
                                         QPointF(6, plot->fontMetrics().ascent() / 2.0 - 1),
                                     label(spread.mean));
            --y;
        }
    };
    plot->replot();
    return plot;
}

Plot* rate_plot(std::vector<ModeCost> costs) {
    std::erase_if(costs, [](const ModeCost& cost) { return !cost.is_rate_series && cost.mode != "default"; });
    std::ranges::sort(costs, {}, [](const ModeCost& cost) { return std::pair(cost.source, cost.rate); });
    auto* const plot = new Plot("rate plot");
    plot->set_heading("Slowdown by sampling rate");
    plot->set_axis_title(QwtAxis::XBottom, "samples a second");
    Spread range{1, 0.98, 1.05};
    double fastest = 1000;
    for (const ModeCost& cost : costs) {
        range = {1, std::min(range.least, slowdown_of(cost).least), std::max(range.most, slowdown_of(cost).most)};
        fastest = std::max(fastest, cost.rate);
    }
    plot->set_axis(QwtAxis::XBottom, 0, 1.08 * fastest, [](double rate) { return QString::number(rate); });
    plot->set_axis(QwtAxis::YLeft, range.least - 0.01, range.most + 0.01,
                   [](double factor) { return QString::number(factor, 'g', 4) + "x"; });
    plot->setAxisMaxMajor(QwtAxis::XBottom, 5);
    plot->setAxisMaxMajor(QwtAxis::YLeft, 5);
    plot->draw = [costs, fastest](const Canvas& surface) {
        QPainter& painter = surface.painter;
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(Qt::gray, 1, Qt::DashLine));
        painter.drawLine(surface.at(0, 1), surface.at(2 * fastest, 1));
        for (const ModeCost* previous = nullptr; const ModeCost& cost : costs) {
            const QColor colour = series_colour(static_cast<std::size_t>(cost.source.value_or(Source::timer)) - 1);
            painter.setPen(QPen(colour, 2));
            painter.setBrush(colour);
            if (previous != nullptr && previous->source == cost.source) {
                painter.drawLine(surface.at(previous->rate, previous->slowdown.value),
                                 surface.at(cost.rate, cost.slowdown.value));
            }
            draw_whisker(painter, surface.at(cost.rate, slowdown_of(cost).least),
                         surface.at(cost.rate, slowdown_of(cost).most));
            painter.drawEllipse(surface.at(cost.rate, cost.slowdown.value), 3, 3);
            previous = &cost;
        }
    };
    plot->replot();
    return plot;
}

} // namespace

OverheadPage::OverheadPage(Workspace& workspace)
    : Page(workspace, "overhead", "Overhead"), report_(overhead_view(*workspace.profile(), {}, {})) {
    std::vector<ModeCost> costs = compare_modes(workspace.profile()->tables().trials);
    std::erase_if(costs, [](const ModeCost& cost) { return cost.runs == 0; });
    contents().setSpacing(10);
    contents().addWidget(bold_label("sentence", shown(overhead_sentence(workspace.profile()->tables())), 1.15));
    QPushButton* const button = make_button("measure", costs.empty() ? "Measure the overhead…" : "Measure again…",
                                            [&workspace] { workspace.run({.task = RunRequest::Task::overhead}); });
    if (costs.empty()) {
        contents().addWidget(button, 0, Qt::AlignLeft);
        contents().addStretch();
        return;
    }
    controls().addWidget(button);
    const auto size_label = [](double bytes) {
        return shown(format_size(static_cast<std::uint64_t>(std::min(bytes, 0x1p63))));
    };
    auto* const grid = new QGridLayout;
    grid->addWidget(bar_plot("time plot", "Time against native, with 95% range", costs, slowdown_of,
                             [](double factor) { return QString::number(factor, 'f', 3) + "x"; }),
                    0, 0);
    grid->addWidget(rate_plot(costs), 0, 1);
    grid->addWidget(bar_plot("size plot", "File size, least to most", costs, &ModeCost::file_bytes, size_label), 1, 0);
    grid->addWidget(bar_plot("memory plot", "Peak memory, least to most", costs, &ModeCost::peak_rss, size_label), 1,
                    1);
    contents().addLayout(grid, 1);
}

} // namespace memsample
