// Times the real window on a generated session of 100 million samples.

#include "app/main_window.hpp"
#include "benchmarks/measure.hpp"
#include "plots/heatmap_plot.hpp"
#include "support/large_session.hpp"

#include <QApplication>
#include <QElapsedTimer>
#include <QTimer>

#include <sys/resource.h>

#include <iostream>

namespace memsample::test {
namespace {

/// Seconds until the heatmap shows the time `wanted`, painted.
double time_until_drawn(const MainWindow& window, const std::function<bool(Range)>& wanted) {
    QElapsedTimer timer;
    timer.start();
    for (;; QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents)) {
        auto* const plot = dynamic_cast<HeatmapPlot*>(window.findChild<QWidget*>("heatmap plot"));
        if (plot != nullptr && plot->map() != nullptr && wanted(plot->map()->time.span())) {
            plot->repaint();
            return to_seconds(static_cast<std::uint64_t>(timer.nsecsElapsed()));
        }
    }
}

void bench_window() {
    SessionBuilder builder;
    write_large_session(builder, 100'000'000);
    MainWindow window(false);
    window.show();
    QElapsedTimer since_tick;
    qint64 longest_pause = 0;
    QTimer ticks;
    ticks.callOnTimeout([&] { longest_pause = std::max(longest_pause, since_tick.restart()); });
    since_tick.start();
    ticks.start(5);
    QElapsedTimer whole;
    whole.start();
    window.open(builder.path(), {"heatmap"});
    const double first = time_until_drawn(window, [](Range) { return true; });
    print_target(fmt::format("first picture of {}", format_size(fs::file_size(builder.path()))), format_seconds(first),
                 "within 2 s", first <= 2);
    wait_for_jobs();
    std::cout << fmt::format("       all samples drawn, and {} phases found, after {:.1f} s\n",
                             window.session()->workspace().phases()->names.size(),
                             static_cast<double>(whole.elapsed()) / 1000);

    std::vector<double> redraws;
    for (std::uint64_t step = 1; step <= 9; ++step) {
        const Range time{step * 10 * second, step * 10 * second + (900 * second >> (step - 1))};
        window.session()->workspace().select({.time = time, .function = step % 2 == 0 ? "f1*" : ""});
        redraws.push_back(time_until_drawn(window, [&](Range drawn) { return drawn == time; }));
    }
    print_target("zoom or selection redrawn: median, worst",
                 format_seconds(median(redraws)) + ", " + format_seconds(std::ranges::max(redraws)), "within 200 ms",
                 std::ranges::max(redraws) <= 0.2);
    wait_for_jobs();
    window.session()->workspace().select({});
    wait_for_jobs();
    QElapsedTimer back;
    back.start();
    window.session()->workspace().go(-1);
    window.repaint();
    print_target("Back, painted", fmt::format("{} ms", back.elapsed()), "within 100 ms", back.elapsed() <= 100);
    window.session()->workspace().select({});
    for (const View& view : all_views()) {
        window.session()->show_view(shown(view.name));
        wait_for_jobs();
    }
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    print_target("peak memory, after every view", format_size(static_cast<std::uint64_t>(usage.ru_maxrss) * kib),
                 "under 1 GB", usage.ru_maxrss < 1'000'000);
    print_target("longest wait for the event loop", fmt::format("{} ms", longest_pause), "within 200 ms",
                 longest_pause <= 200);
}

} // namespace
} // namespace memsample::test

int main(int argc, char** argv) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    memsample::test::bench_window();
}
