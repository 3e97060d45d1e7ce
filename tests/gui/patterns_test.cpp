#include "gui/window_fixture.hpp"
#include "plots/close_up_plots.hpp"
#include "plots/heatmap_legend.hpp"
#include "plots/timeline.hpp"
#include "widgets/colours.hpp"
#include "widgets/theme.hpp"

#include <QComboBox>
#include <QLineEdit>

namespace memsample::test {
namespace {

void hover(Plot& plot, QPoint place) {
    QMouseEvent move(QEvent::MouseMove, place, QPointF(), Qt::NoButton, {}, {});
    QApplication::sendEvent(plot.canvas(), &move);
    wait_for_jobs();
}

TEST_F(Window, OpenPickAPhaseZoomAndExport) {
    open_three_phases("heatmap");
    EXPECT_THAT(band_names(), testing::AllOf(HasSubstr("fill_data"), HasSubstr("<b>sum_data"), HasSubstr("mix_data")));

    Plot& timeline = part<Plot>(nullptr, "timeline");
    click(timeline, at(timeline, 0.9, 0.2));
    EXPECT_EQ(part<QComboBox>(nullptr, "phase").currentText(), "3 mix");
    EXPECT_EQ(band_names(), "mix_data");

    drag(heatmap(), at(heatmap(), 0.25, 0.25), at(heatmap(), 0.75, 0.75));
    EXPECT_NEAR(to_seconds(selection().time->begin), 2.25, 0.03);
    EXPECT_NEAR(ratio(selection().address->end - selection().address->begin, 8 * mib), 1, 0.15);
    EXPECT_EQ(heatmap().map()->time.span(), *selection().time);

    for (const auto& [name, start] : std::map<std::string, std::string>{
             {"a.png", "\x89PNG"}, {"a.svg", "<?xml"}, {"a.pdf", "%PDF"}, {"a.csv", "start_s,"}}) {
        export_view(exported_view(workspace(), show("heatmap")), path_text(folder / name));
        EXPECT_THAT(read_file(folder / name), testing::StartsWith(start));
    }
    EXPECT_THAT(read_file(folder / "a.svg"),
                testing::AllOf(HasSubstr(">Heatmap: built.msample</text>"), HasSubstr("phase 3"), HasSubstr("mix_data"),
                               HasSubstr("3 mix")));

    click(nullptr, "back");
    click(nullptr, "back");
    EXPECT_THAT(band_names(), HasSubstr("fill_data"));
    click(nullptr, "forward");
    EXPECT_EQ(selection().phase, 3U);
}

TEST_F(Window, TheHeatmapAndTheTimelineShareTheirAxisAtEverySizeAndZoom) {
    open_three_phases("heatmap");
    Plot& timeline = part<Plot>(nullptr, "timeline");
    const auto x_of = [this](const Plot& plot, double seconds) {
        return plot.canvas()->mapTo(window.get(), QPoint()).x() + plot.transform(QwtAxis::XBottom, seconds);
    };
    for (const QSize size : {QSize(1100, 700), QSize(1920, 1080)}) {
        window->resize(size);
        for (const Range time : {Range{0, 3 * second}, Range{1200 * millisecond, 1900 * millisecond}}) {
            workspace().select(&Selection::time, time);
            wait_for_jobs();
            EXPECT_NEAR(x_of(timeline, 1.25), x_of(heatmap(), 1.25), 0.5);
            EXPECT_NEAR(x_of(timeline, 1.85), x_of(heatmap(), 1.85), 0.5);
        }
    }
    show("code");
    EXPECT_EQ(timeline.axisScaleDiv(QwtAxis::XBottom).lowerBound(), 0) << "elsewhere it shows the whole run";
}

TEST_F(Window, BackNeedsNoWork) {
    open_three_phases("heatmap");
    const Heatmap* const whole = heatmap().map();
    drag(heatmap(), at(heatmap(), 0.25, 0.1), at(heatmap(), 0.5, 0.9));
    ASSERT_NE(heatmap().map(), whole);
    workspace().go(-1);
    EXPECT_EQ(heatmap().map(), whole);
    EXPECT_TRUE(workspace().tasks.entries().empty());
}

TEST_F(Window, EachPhaseHasItsLabelWhichLeadsToItsCloseUp) {
    build_walks();
    open_built("heatmap");
    std::vector<PatternLabel> labels = heatmap().labels();
    std::ranges::sort(labels, {}, [](const PatternLabel& label) { return label.box.left(); });
    ASSERT_EQ(labels.size(), 2U);
    EXPECT_EQ(labels[0].text, "column walk, steps of 16,448 B");
    EXPECT_EQ(labels[1].text, "sweep");
    EXPECT_THAT(drawn("heatmap"), testing::AllOf(HasSubstr(">32 MiB<"), HasSubstr("0x10000000")));

    const auto different_values = [this](std::size_t plot, double CloseUpPlots::Point::*axis) {
        std::set<double> values;
        for (const CloseUpPlots::Point& point : part<CloseUpPlots>("pattern", "plots").points(plot)) {
            values.insert(point.*axis);
        }
        return values.size();
    };
    click(heatmap(), labels[0].box.center().toPoint());
    EXPECT_THAT(text_of("pattern", "sentence"), HasSubstr("down (grid.c:3) on grid: column walk"));
    EXPECT_THAT(text_of("pattern", "basis"), HasSubstr("sketch"));
    EXPECT_EQ(different_values(1, &CloseUpPlots::Point::x), 1U) << "folded, it stays in one column";
    EXPECT_EQ(different_values(2, &CloseUpPlots::Point::y), 64U);

    click(heatmap(), labels[1].box.center().toPoint());
    EXPECT_EQ(text_of("pattern", "code"), "grid.c:4  for (;;) grid[0][1] = 2;");
    EXPECT_LE(different_values(1, &CloseUpPlots::Point::y), 3U) << "8 KiB lie in at most three pages";
    auto& pitch = part<QLineEdit>("pattern", "pitch");
    QTest::keyClicks(&pitch, "1K\r");
    EXPECT_GE(different_values(1, &CloseUpPlots::Point::y), 8U);
}

TEST_F(Window, BurstsAddMarksToTheSamplesAndOnlyAloneLeaveHatching) {
    open_path(source("tests/fixtures/v2-excerpts.msample"), "heatmap");
    const auto hatched_part = [this] {
        std::uint64_t time = 0;
        for (const Range& range : heatmap().unobserved()) {
            time += range.end - range.begin;
        }
        return ratio(time, workspace().profile()->duration());
    };
    EXPECT_TRUE(heatmap().map()->streams.traits.is_timed);
    EXPECT_TRUE(heatmap().map()->has_burst_dots);
    EXPECT_LT(hatched_part(), 0.2);
    EXPECT_THAT(text_of("pattern", "basis"), HasSubstr("1,024 consecutive accesses"));
    workspace().select(&Selection::source, Source::bursts);
    wait_for_jobs();
    EXPECT_GT(hatched_part(), 0.7);
}

TEST_F(Window, ThreadsHaveLanesThatSelectThem) {
    const SessionBuilder::Work work = builder.work("spin", 1 << 28, mib);
    for (std::uint64_t index = 0; index < 1000; ++index) {
        builder.sample(
            {index * millisecond, work.site, work.region, work.address, millisecond, index % 3 == 0 ? 2U : 1U});
    }
    open_built("summary");
    auto& timeline = part<Timeline>(nullptr, "timeline");
    EXPECT_EQ(timeline.lane_names(), QStringList({"app 100", "worker 101"}));
    click(timeline, at(timeline, 0.5, 0.9));
    EXPECT_EQ(selection(), Selection{.tid = 101});
    click(nullptr, "chip");
    EXPECT_EQ(selection(), Selection{});
}

TEST_F(Window, DraggingReachesSingleCacheLinesAndHoverNamesTheLineUntilTheSelectionChanges) {
    builder.perform(builder.work("spin", 1 << 28, 2 * kib), second);
    open_built("heatmap");
    drag(heatmap(), at(heatmap(), 0, 0.4), at(heatmap(), 1, 0.6));
    const Range row = heatmap().map()->axis.addresses_of(0);
    EXPECT_EQ(row.end - row.begin, 64U);
    for (int percent = 10; percent < 100 && text_of(nullptr, "hint").find("spin.c") == std::string::npos;
         percent += 2) {
        hover(heatmap(), at(heatmap(), percent / 100.0, 0.5));
    }
    EXPECT_THAT(text_of(nullptr, "hint"),
                testing::AllOf(HasSubstr("spin_data"), HasSubstr("0x10000"), HasSubstr("spin (spin.c:2)")));
    workspace().select({.kind = AccessKind::store});
    wait_for_jobs();
    EXPECT_EQ(text_of(nullptr, "hint"), "");
    EXPECT_FALSE(heatmap().isVisible()) << "an empty heatmap has words, and no scale";
    EXPECT_NE(show("heatmap").why_empty(), "");
}

TEST_F(Window, HeatOfAThousandToThirtyToOneIsAllVisibleInBothPalettes) {
    const std::array works{builder.work("heap", 0x5555'0000'0000, 64 * mib),
                           builder.work("mapped", 0x7f00'0000'0000, mib),
                           builder.work("stack", 0x7ffc'0000'0000, 4 * kib)};
    for (int round = 0; round < 2; ++round) {
        builder.perform(works[0], 1000 * millisecond);
        builder.perform(works[1], 30 * millisecond);
        builder.perform(works[2], millisecond);
    }
    open_built("heatmap");
    for (const char* theme : {"dark", "light"}) {
        apply_theme(theme);
        wait_for_jobs();
        const QImage picture = heatmap().canvas()->grab().toImage().scaled(heatmap().canvas()->size());
        const int background = heatmap().palette().color(QPalette::Base).lightness();
        std::map<Id, int> lit_pixels;
        for (int y = 0; y < picture.height(); ++y) {
            const Id object = heatmap()
                                  .map()
                                  ->axis.band_at(heatmap().bands().row_at(heatmap().invTransform(QwtAxis::YLeft, y)))
                                  .object;
            for (int x = 0; x < picture.width(); ++x) {
                lit_pixels[object] += std::abs(picture.pixelColor(x, y).lightness() - background) > 70 ? 1 : 0;
            }
        }
        EXPECT_THAT(lit_pixels,
                    testing::AllOf(testing::SizeIs(3), testing::Each(testing::Pair(testing::_, testing::Gt(15)))));
        EXPECT_GT(std::abs(heatmap().palette().color(QPalette::WindowText).lightness() -
                           heatmap().palette().color(QPalette::Window).lightness()),
                  150);
    }
}

TEST_F(Window, PhasesStandSideBySideOnOneAddressAxis) {
    const std::array works{builder.work("a", 1 << 28, mib), builder.work("b", 2 << 28, mib)};
    for (std::size_t turn = 0; turn < 4; ++turn) {
        builder.perform(works.at(turn % 2), (turn + 1) * 300 * millisecond);
    }
    open_built("heatmap");
    click("heatmap", "side by side");
    const Heatmap& map = *heatmap().map();
    ASSERT_GT(map.axis.rows() * map.columns, 100U);
    std::uint64_t misplaced = 0;
    for (std::size_t row = 0; row < map.axis.rows(); ++row) {
        for (std::size_t column = 0; column < map.columns; ++column) {
            misplaced += (map.axis.addresses_of(row).begin < works[1].address) != (column < map.columns / 2)
                             ? map.at(row, column).samples
                             : 0;
        }
    }
    EXPECT_LT(misplaced, 30U);
    // In the export too, each phase's name stands under its own half.
    export_view(exported_view(workspace(), show("heatmap")), path_text(folder / "a.png"));
    const QImage picture(path_text(folder / "a.png"));
    const int middle = heatmap().canvas()->geometry().center().x();
    int rows_with_both = 0;
    for (int y = 0; y < picture.height(); ++y) {
        rows_with_both +=
            picture.pixelColor(middle - 3, y) == phase_colour(1) && picture.pixelColor(middle + 4, y) == phase_colour(2)
                ? 1
                : 0;
    }
    EXPECT_GT(rows_with_both, 10);
}

TEST(WindowWords, ScalesHaveRoundTicks) {
    const auto texts = [](const std::map<double, QString>& ticks) {
        QStringList all;
        std::ranges::transform(ticks, std::back_inserter(all), [](const auto& tick) { return tick.second; });
        return all.join('|').toStdString();
    };
    EXPECT_EQ(texts(heat_ticks({std::log(312.0), std::log(56'738'010.0)}, Unit::accesses)), "10k|1M");
    EXPECT_EQ(texts(heat_ticks({std::log(1.02e6), std::log(1.02e7)}, Unit::time)), "3 ms|10 ms");
    EXPECT_EQ(texts(size_ticks(5 * mib, 63 * mib + 77, 4)), "16 MiB|32 MiB|48 MiB");
    EXPECT_EQ(texts(size_ticks(0, 1536 * kib, 4)), "0|0.5 MiB|1 MiB|1.5 MiB");
}

TEST(WindowWords, NoPhaseHasTheColourOfASeries) {
    for (std::uint32_t phase = 1; phase <= 8; ++phase) {
        for (std::size_t series = 0; series < 8; ++series) {
            EXPECT_GT(phase_colour(phase).lightness() - series_colour(series).lightness(), 30);
        }
    }
}

TEST(WindowOnX11, TheSameStepsWorkUnderXvfb) {
    if (!is_installed("xvfb-run")) {
        GTEST_SKIP() << "xvfb-run is not installed";
    }
    const Result result = run({"xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", built("tests/gui_tests"),
                               "--gtest_filter=Window.OpenPick*:Window.ACard*"},
                              {{}, {"QT_QPA_PLATFORM=xcb"}});
    EXPECT_THAT(result.out, HasSubstr("PASSED  ] 2 tests")) << result.err;
}

} // namespace
} // namespace memsample::test
