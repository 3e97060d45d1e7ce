#include "app/export.hpp"
#include "app/main_window.hpp"
#include "plots/heatmap_plot.hpp"
#include "support/rank_files.hpp"
#include "support/refusal.hpp"
#include "support/session_builder.hpp"
#include "support/subprocess.hpp"
#include "widgets/colours.hpp"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QMimeData>
#include <QTest>
#include <QThread>
#include <QTreeWidget>
#include <gmock/gmock.h>

#include <unistd.h>

namespace memsample::test {
namespace {

using testing::HasSubstr;

/// The real window, on a session of three phases of a second each. Without a platform chosen, it needs no display.
class Window : public testing::Test {
protected:
    static void SetUpTestSuite() {
        static int count = 1;
        static std::string name = "gui_tests";
        static std::array<char*, 2> arguments{name.data()};
        static const TempDir settings;
        ::setenv("QT_QPA_PLATFORM", "offscreen", 0);
        ::setenv("XDG_CONFIG_HOME", settings.path().c_str(), 1);
        ::setenv("PATH", (built("bin:") + std::getenv("PATH")).c_str(), 1);
        application = new QApplication(count, arguments.data());
        QApplication::setOrganizationName("memsample");
    }
    static void TearDownTestSuite() { delete application; }
    void TearDown() override {
        window.reset();
        wait_for_jobs();
    }

    void open_three_phases(const QString& view) {
        for (const std::string name : {"fill", "<b>sum", "mix"}) {
            builder.perform(builder.work(name, (name.size() + 1) << 32, 16 * mib), second);
        }
        open_built(view);
    }
    void open_built(const QString& view) {
        builder.finish();
        window->show();
        window->open(builder.path(), {view});
        wait_for_jobs();
    }

    template <class Widget> Widget& part(const char* page, const char* name) const {
        QObject* const parent = page != nullptr ? window->findChild<QWidget*>(page) : window.get();
        return dynamic_cast<Widget&>(*parent->findChild<QObject*>(name));
    }
    HeatmapPlot& heatmap() const { return part<HeatmapPlot>("heatmap", "heatmap plot"); }
    std::string axis_text() const { return heatmap().axis_labels(QwtAxis::YLeft).join('|').toStdString(); }
    const Selection& selection() const { return window->session()->workspace().selection(); }

    /// Places are fractions of the canvas, from its top left.
    static QPoint at(const Plot& plot, double x, double y) {
        return QPointF(x * plot.canvas()->width(), y * plot.canvas()->height()).toPoint();
    }
    static void drag(Plot& plot, QPoint from, QPoint to) {
        QTest::mousePress(plot.canvas(), Qt::LeftButton, {}, from);
        QTest::mouseRelease(plot.canvas(), Qt::LeftButton, {}, to);
        wait_for_jobs();
    }

    static inline QApplication* application = nullptr;
    SessionBuilder builder;
    TempDir folder;
    std::unique_ptr<MainWindow> window = std::make_unique<MainWindow>(true);
};

TEST_F(Window, OpenPickAPhaseZoomAndExport) {
    open_three_phases("heatmap");
    EXPECT_THAT(axis_text(), testing::AllOf(HasSubstr("fill_data"), HasSubstr("<b>sum_data"), HasSubstr("mix_data")));

    Plot& timeline = part<Plot>(nullptr, "timeline");
    drag(timeline, at(timeline, 0.9, 0.2), at(timeline, 0.9, 0.2));
    EXPECT_EQ(part<QComboBox>(nullptr, "phase").currentText(), "3 mix");
    EXPECT_THAT(axis_text(), testing::AllOf(HasSubstr("mix_data"), testing::Not(HasSubstr("fill_data"))));
    EXPECT_EQ(part<QLabel>("source", "file").text(), "/src/mix.c");

    drag(heatmap(), at(heatmap(), 0.25, 0.25), at(heatmap(), 0.75, 0.75));
    EXPECT_NEAR(to_seconds(selection().time->begin), 2.25, 0.03);
    EXPECT_NEAR(ratio(selection().address->end - selection().address->begin, 8 * mib), 1, 0.15);
    EXPECT_EQ(heatmap().map()->time.span(), *selection().time);

    Page& page = window->session()->current_page();
    for (const auto& [name, start] : std::map<std::string, std::string>{
             {"a.png", "\x89PNG"}, {"a.svg", "<?xml"}, {"a.pdf", "%PDF"}, {"a.csv", "start_s,"}}) {
        export_view(page, path_text(folder / name));
        EXPECT_THAT(read_file(folder / name), testing::StartsWith(start));
    }
    EXPECT_THAT(read_file(folder / "a.svg"), HasSubstr("mix_data"));
    export_view(timeline, path_text(folder / "timeline.svg"));
    EXPECT_THAT(read_file(folder / "timeline.svg"), HasSubstr("1 fill"));

    part<QAction>(nullptr, "back").trigger();
    part<QAction>(nullptr, "back").trigger();
    wait_for_jobs();
    EXPECT_THAT(axis_text(), HasSubstr("fill_data"));
    part<QAction>(nullptr, "forward").trigger();
    EXPECT_EQ(selection().phase, 3U);
}

TEST_F(Window, AFolderOfRanksLeadsToTheOutliersHeatmap) {
    for (std::uint32_t rank = 0; rank < 4; ++rank) {
        RankFile{.rank = rank, .ranks = 4, .work = {{rank == 2 ? "odd" : "usual", 500}}}.write(folder.path());
    }
    window->show();
    window->open(folder.path(), {"ranks"});
    wait_for_jobs();
    part<TableView>("ranks", "rows").on_chosen(0);
    wait_for_jobs();
    EXPECT_EQ(part<QComboBox>(nullptr, "rank").currentText(), "Rank 2");
    EXPECT_EQ(window->session()->current_page().objectName(), "heatmap");
    EXPECT_EQ(heatmap().map()->axis.bands().size(), 1U);

    part<QAction>(nullptr, "clear").trigger();
    window->session()->show_view("processes");
    wait_for_jobs();
    EXPECT_EQ(part<TableView>("processes", "rows").table().rows.size(), 4U);
    part<QComboBox>("processes", "keys").setCurrentText("by command");
    wait_for_jobs();
    part<TableView>("processes", "rows").on_chosen(0);
    EXPECT_EQ(selection(), Selection{.command = "app"});
}

TEST_F(Window, ComparesWithEarlierRuns) {
    RankFile{.work = {{"mended", 4000}, {"same", 1000}}}.write(folder / "before");
    RankFile{.work = {{"mended", 400}, {"same", 1000}}}.write(folder / "after");
    window->show();
    window->open(folder / "after", {.view = "diff", .compared = {{folder / "before"}, {folder / "after"}}});
    wait_for_jobs();
    part<QComboBox>("diff", "compared").setCurrentText("Functions");
    wait_for_jobs();
    const Table rows = window->session()->current_page().table();
    ASSERT_EQ(rows.rows.size(), 2U);
    EXPECT_EQ(rows.at(0, "name"), Cell("mended"));
    EXPECT_EQ(rows.at(0, "significant"), Cell(true));
    EXPECT_EQ(rows.at(1, "significant"), Cell(false));
}

TEST_F(Window, DraggingReachesSingleCacheLinesAndHoverNamesTheLine) {
    builder.perform(builder.work("spin", 1 << 28, 2 * kib), second);
    open_built("heatmap");
    drag(heatmap(), at(heatmap(), 0, 0.4), at(heatmap(), 1, 0.6));
    const Range row = heatmap().map()->axis.addresses_of(0);
    EXPECT_EQ(row.end - row.begin, 64U);
    const QLabel& hovered = part<QLabel>("heatmap", "hovered");
    for (double x = 0.1; x < 1 && !hovered.text().contains("spin.c"); x += 0.02) {
        QMouseEvent move(QEvent::MouseMove, at(heatmap(), x, 0.5), QPointF(), Qt::NoButton, {}, {});
        QApplication::sendEvent(heatmap().canvas(), &move);
        wait_for_jobs();
    }
    EXPECT_THAT(hovered.text().toStdString(),
                testing::AllOf(HasSubstr("spin_data"), HasSubstr("0x10000"), HasSubstr("spin (spin.c:2)")));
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
        std::map<Id, int> lit_pixels;
        for (int y = 0; y < picture.height(); ++y) {
            const Id object =
                heatmap().map()->axis.band_at(heatmap().row_at(heatmap().invTransform(QwtAxis::YLeft, y))).object;
            for (int x = 0; x < picture.width(); ++x) {
                lit_pixels[object] += picture.pixelColor(x, y).hsvSaturation() > 100 ? 1 : 0;
            }
        }
        EXPECT_THAT(lit_pixels,
                    testing::AllOf(testing::SizeIs(3), testing::Each(testing::Pair(testing::_, testing::Gt(30)))));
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
    part<QCheckBox>("heatmap", "side by side").click();
    wait_for_jobs();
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
    EXPECT_THAT(heatmap().axis_labels(QwtAxis::XBottom).join('|').toStdString(),
                testing::ContainsRegex("1 a\n1.2.*2 b\n1.8"));
}

TEST_F(Window, TablesSortSearchAndLeadToTheSource) {
    write_file(folder / "mix.c", "first\n\tguilty();\n");
    window->source_map = {{"/src", folder.path()}};
    open_three_phases("code");
    auto& rows = part<TableView>("code", "rows");
    const QAbstractItemModelTester tester(rows.model(), QAbstractItemModelTester::FailureReportingMode::Fatal);
    rows.sortByColumn(0, Qt::AscendingOrder);
    EXPECT_LE(rows.model()->index(0, 0).data(TableModel::sort_role).toDouble(),
              rows.model()->index(2, 0).data(TableModel::sort_role).toDouble());
    QTest::keyClicks(&part<QLineEdit>("code", "search"), "MIX");
    ASSERT_EQ(rows.model()->rowCount(), 1);
    rows.setCurrentIndex(rows.model()->index(0, 0));
    wait_for_jobs();
    const auto& lines = part<TableView>("source", "lines");
    EXPECT_EQ(lines.table().at(static_cast<std::size_t>(lines.currentIndex().row()), "text"), Cell("    guilty();"));
    QTest::keyClick(&rows, Qt::Key_Return);
    EXPECT_EQ(selection().function, "mix");
}

TEST_F(Window, EveryViewShowsSomethingOrSaysWhatWouldAndNamesStayText) {
    open_three_phases("summary");
    for (const View& view : all_views()) {
        const Page& page = window->session()->show_view(shown(view.name));
        wait_for_jobs();
        const std::string notes = page.findChild<QLabel*>("notes")->text().toStdString();
        EXPECT_EQ(page.objectName(), shown(view.name));
        EXPECT_TRUE(
            !page.table().rows.empty() || notes.find("--source pebs") != std::string::npos ||
            notes.find("memsample overhead") != std::string::npos || notes.find("memsample try") != std::string::npos ||
            notes.find("no allocations") != std::string::npos || notes.find("needs a trace") != std::string::npos ||
            notes.find("debug info") != std::string::npos || notes.find("between threads") != std::string::npos ||
            notes.find("no MPI") != std::string::npos || notes.find("in a mapping") != std::string::npos)
            << view.name;
    }
    for (const QLabel* label : window->findChildren<QLabel*>()) {
        EXPECT_TRUE(label->textFormat() == Qt::PlainText || !label->text().contains("<b>"));
    }
}

TEST_F(Window, MeasuredCurvesOverlayFunctionsAndTablesShowMisses) {
    window->show();
    window->open(source("tests/fixtures/v1-reuse.msample"), {"reuse"});
    wait_for_jobs();
    auto& overlay = part<QComboBox>("reuse", "overlay");
    overlay.setCurrentIndex(overlay.findData("functions"));
    wait_for_jobs();
    export_view(window->session()->current_page(), path_text(folder / "a.svg"));
    EXPECT_THAT(read_file(folder / "a.svg"),
                testing::AllOf(HasSubstr("measured"), HasSubstr("sweep"), HasSubstr("gather")));

    window->session()->show_view("objects");
    auto& cache = part<QComboBox>("objects", "cache");
    cache.setCurrentIndex(cache.findData(QVariant::fromValue<qulonglong>(256 * kib)));
    wait_for_jobs();
    const Table& rows = part<TableView>("objects", "rows").table();
    for (const std::size_t row : {0, 1}) {
        EXPECT_NEAR(std::get<double>(rows.at(row, "miss_ratio")),
                    std::get<std::string>(rows.at(row, "name")) == "table" ? 0.75 : 0, 0.05);
    }
}

TEST_F(Window, TheHeapIsStackedOverFlamesAndFieldsAreLaidOut) {
    window->show();
    window->open(source("tests/fixtures/v1-heap.msample"), {"heap"});
    wait_for_jobs();
    const auto drawn = [&](QWidget& widget) {
        export_view(widget, path_text(folder / "a.svg"));
        return read_file(folder / "a.svg");
    };
    EXPECT_THAT(drawn(part<Plot>("heap", "heap plot")), HasSubstr("make_node"));
    Plot& flames = part<Plot>("heap", "flame plot");
    EXPECT_THAT(drawn(flames), testing::AllOf(HasSubstr("make_node"), HasSubstr("MiB")));
    auto& below = part<QComboBox>("heap", "below");
    below.setCurrentIndex(below.findData("samples"));
    wait_for_jobs();
    EXPECT_THAT(drawn(flames), HasSubstr("all: 100.0%"));
    Plot& stack = part<Plot>("heap", "heap plot");
    drag(stack, at(stack, 0.5, 0.5), at(stack, 0.9, 0.6));
    EXPECT_TRUE(selection().time.has_value());

    window->session()->show_view("fields");
    wait_for_jobs();
    EXPECT_THAT(drawn(part<Plot>("fields", "layout plot")),
                testing::AllOf(HasSubstr("node: 48 bytes"), HasSubstr("rest[]")));
}

TEST_F(Window, NewerWorkCancelsOlder) {
    LatestJob job;
    std::vector<int> delivered;
    for (const int number : {1, 2}) {
        job.start([&, number](const Job& handle, const LatestJob::Post& post) {
            post([&, number] { delivered.push_back(number); });
            while (number == 1 && !handle.stop.stop_requested()) {
                QThread::msleep(1);
            }
        });
    }
    wait_for_jobs();
    EXPECT_THAT(delivered, testing::ElementsAre(2));
}

TEST_F(Window, BadFilesGetAClearMessageAndOpeningCanBeCancelled) {
    open_three_phases("summary");
    const std::string whole = read_file(builder.path());
    write_file(folder / "cut.msample", whole.substr(0, whole.size() - 300));
    write_file(folder / "text.msample", "some other file");
    window->open(folder / "text.msample");
    wait_for_jobs();
    EXPECT_THAT(window->error().toStdString(), HasSubstr("not a memsample session"));
    window->open(folder / "cut.msample");
    part<QPushButton>(nullptr, "cancel").click();
    wait_for_jobs();
    EXPECT_THAT(window->windowTitle().toStdString(), HasSubstr("built"));
    window->open(folder / "cut.msample");
    wait_for_jobs();
    EXPECT_THAT(part<QLabel>("summary", "notes").text().toStdString(), HasSubstr("truncated"));
}

TEST_F(Window, TheStartPageListsAFolderAndWhatWasOpenedAndTakesDrops) {
    open_three_phases("reuse");
    window->open(fs::path(builder.path()).parent_path());
    wait_for_jobs();
    EXPECT_EQ(part<TableView>("start", "folder").table().at(0, "command"), Cell("app"));
    EXPECT_EQ(part<TableView>("start", "recent").subject_at(0).file, builder.path());
    QMimeData dropped;
    dropped.setUrls({QUrl::fromLocalFile(path_text(builder.path()))});
    QDragEnterEvent enter({9, 9}, Qt::CopyAction, &dropped, {}, {});
    QDropEvent drop({9, 9}, Qt::CopyAction, &dropped, {}, {});
    QApplication::sendEvent(window.get(), &enter);
    QApplication::sendEvent(window.get(), &drop);
    wait_for_jobs();
    ASSERT_NE(window->session(), nullptr);
    EXPECT_EQ(window->session()->current_page().objectName(), "reuse") << "the layout is remembered";
}

TEST_F(Window, TheRecordDialogShowsOutputStopsAndOpensTheResult) {
    const Result probe = run({built("bin/memsample"), "record", "-o", "/dev/null", "true"});
    if (is_refused_by_machine(probe)) {
        GTEST_SKIP() << probe.err;
    }
    auto* const dialog =
        new RunDialog(window.get(), RunDialog::Task::record, "sh -c 'echo started; exec sleep 100' $(touch x);",
                      path_text(folder.path()), [this](const fs::path& path) { window->open(path); });
    dialog->findChild<QPushButton*>("run")->click();
    ASSERT_TRUE(QTest::qWaitFor(
        [&] { return dialog->findChild<QPlainTextEdit*>("log")->toPlainText().contains("started"); }, 60'000));
    dialog->findChild<QPushButton*>("stop")->click();
    ASSERT_TRUE(QTest::qWaitFor([&] { return window->session() != nullptr; }, 60'000));
    EXPECT_EQ(window->session()->workspace().profile()->tables().ending->status, 143U);
    EXPECT_FALSE(fs::exists(folder / "x"));
}

TEST_F(Window, TheCallTreeOpensAlongItsHeavyPathAndSelectsAFunction) {
    window->show();
    window->open(source("tests/fixtures/v2-trace.msample"), {"calls"});
    wait_for_jobs();
    auto& tree = part<QTreeWidget>("calls", "tree");
    const QList<QTreeWidgetItem*> found = tree.findItems("main", Qt::MatchExactly | Qt::MatchRecursive);
    ASSERT_EQ(found.size(), 1);
    EXPECT_TRUE(found.front()->isExpanded());
    EXPECT_EQ(found.front()->text(1), "1");
    const QString callee = found.front()->child(0)->text(0);
    Q_EMIT tree.itemActivated(found.front()->child(0), 0);
    EXPECT_THAT(selection().function, HasSubstr(callee.section('(', 0, 0).toStdString()));
}

TEST_F(Window, ExportNeedsNoDisplayAndFollowsTheScaleFactor) {
    open_three_phases("summary");
    const auto export_at = [&](const std::string& factor, const Words& options) {
        const Result result = run(Words{"env", "-u", "DISPLAY", "-u", "QT_QPA_PLATFORM", "QT_SCALE_FACTOR=" + factor,
                                        built("bin/memsample-gui"), builder.path(), "--export", folder / "out.png"} +
                                  options);
        return std::pair(result.err, QImage(path_text(folder / "out.png")).width());
    };
    const int width = export_at("1", {}).second;
    EXPECT_GT(width, 1000);
    EXPECT_NEAR(export_at("1.5", {"--view", "reuse", "--overlay", "phases"}).second, 1.5 * width, 2);
    EXPECT_NEAR(export_at("2", {"--theme", "dark", "--phase", "2"}).second, 2 * width, 2);
    EXPECT_THAT(export_at("1", {"--phase", "9"}).first, HasSubstr("no phase 9"));
}

TEST_F(Window, ExportNamesAFlawedFileOnceOnEitherSideOfAComparison) {
    RankFile{.work = {{"a", 3000}}}.write(folder / "whole");
    const std::string whole = folder / "whole/0.msample";
    const std::string cut = folder / "cut\x1b.msample";
    write_file(cut, read_file(whole).substr(0, fs::file_size(whole) - trailer_size));
    for (const Words& input : {Words{cut}, Words{cut, "--compare", whole}, Words{whole, "--compare", cut}}) {
        const Result result = run(Words{built("bin/memsample-gui"), "--export", folder / "out.csv"} + input);
        EXPECT_EQ(result.status, 0);
        EXPECT_THAT(split(trim(result.err), '\n'),
                    testing::ElementsAre(HasSubstr("cut\\x1b.msample: The file is incomplete")));
    }
}

TEST(WindowOnX11, TheSameStepsWorkUnderXvfb) {
    if (!is_installed("xvfb-run")) {
        GTEST_SKIP() << "xvfb-run is not installed";
    }
    const Result result = run(
        {"xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", built("tests/gui_tests"), "--gtest_filter=Window.OpenPick*"},
        {{}, {"QT_QPA_PLATFORM=xcb"}});
    EXPECT_THAT(result.out, HasSubstr("PASSED  ] 1 test")) << result.err;
}

} // namespace
} // namespace memsample::test
