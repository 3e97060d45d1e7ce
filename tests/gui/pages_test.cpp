#include "dialogs/run_dialog.hpp"
#include "gui/window_fixture.hpp"
#include "models/syntax.hpp"
#include "plots/flame_plot.hpp"
#include "report/overhead_view.hpp"
#include "support/rank_files.hpp"
#include "widgets/editor.hpp"
#include "widgets/tree_view.hpp"

#include <qwt_scale_draw.h>
#include <qwt_scale_widget.h>

#include <QAbstractItemModelTester>
#include <QSettings>

namespace memsample::test {
namespace {

TEST_F(Window, ACardLeadsToItsLineAndItsPatternAndBackReturns) {
    build_walks();
    open_built("");
    EXPECT_EQ(text_of("summary", "title"), "Column walk");
    EXPECT_THAT(text_of("summary", "gain"), HasSubstr("Estimated speed-up"));
    EXPECT_EQ(text_of("summary", "code"), "grid.c:3  sum += grid[row][column];");
    EXPECT_FALSE(part<QWidget>("summary", "details").isVisible());

    click("summary", "to line");
    const auto& lines = part<TableView>("source", "lines");
    EXPECT_TRUE(lines.isVisible());
    EXPECT_EQ(lines.subject_at(lines.selected_rows().at(0)).line, 3U);
    EXPECT_THAT(text_of(nullptr, "finding"), HasSubstr("Swap the loops"));
    click(nullptr, "back");
    EXPECT_EQ(window->session()->current_place(), "Overview");

    click("summary", "to plot");
    EXPECT_EQ(window->session()->current_place(), "Patterns");
    EXPECT_THAT(text_of("pattern", "sentence"), HasSubstr("column walk"));
}

TEST_F(Window, AFindingThatCanBeTriedFillsInTheTryDialog) {
    const SessionBuilder::Work gather = builder.work("gather", 1 << 30, 1024 * mib);
    builder.writer().add(LoopShape{gather.site, std::uint64_t{16} * gather.site, std::uint64_t{16} * gather.site + 8, 6,
                                   1, 1, 300, 200});
    builder.perform(gather, 2 * second);
    open_built("summary");
    click("summary", "to try");
    EXPECT_THAT(text_of(nullptr, "command line"),
                testing::ContainsRegex("^memsample try -o .* --change huge-pages.* --from .*built.msample'? -- app$"));
}

TEST_F(Window, TablesPutNamesFirstSortSearchAndLeadToTheSource) {
    write_file(folder / "mix.c", "first\n\tguilty();\n");
    window->source_map = {{"/src", folder.path()}};
    open_three_phases("code");
    auto& rows = part<TableView>("code", "rows");
    const QAbstractItemModelTester tester(rows.model(), QAbstractItemModelTester::FailureReportingMode::Fatal);
    EXPECT_EQ(rows.model()->headerData(0, Qt::Horizontal).toString().trimmed(), "Function");
    const int share = rows.section_of(ColumnRole::share);
    rows.sortByColumn(share, Qt::AscendingOrder);
    EXPECT_LE(rows.model()->index(0, share).data(TableModel::sort_role).toDouble(),
              rows.model()->index(2, share).data(TableModel::sort_role).toDouble());
    QTest::keyClicks(&part<QLineEdit>("code", "search"), "MIX");
    ASSERT_EQ(rows.model()->rowCount(), 1);
    rows.setCurrentIndex(rows.model()->index(0, 0));
    wait_for_jobs();
    const auto& lines = part<TableView>("source", "lines");
    EXPECT_EQ(lines.table().at(static_cast<std::size_t>(lines.currentIndex().row()), "text"), Cell("    guilty();"));
    QTest::keyClick(&rows, Qt::Key_Return);
    EXPECT_EQ(selection().function, "mix");
}

TEST_F(Window, SamplesWithCallChainsGiveBothTreesAndAFlameGraph) {
    build_walks();
    const SessionBuilder::Work other = builder.work("other", 1 << 30, mib);
    for (std::uint64_t index = 0; index < 500; ++index) {
        builder.sample(
            {2 * second + index * millisecond, other.site, other.region, other.address, millisecond, 1, 1, 2});
    }
    open_built("calls");
    const QTreeWidgetItem& root = *part<TreeView>("calls", "tree").topLevelItem(0);
    EXPECT_EQ(root.text(0), "main");
    ASSERT_EQ(root.childCount(), 3);
    EXPECT_EQ(root.child(2)->text(1).trimmed(), "20.0%");

    show("bottom-up");
    auto& callers = part<TreeView>("bottom-up", "tree");
    ASSERT_EQ(callers.topLevelItemCount(), 3);
    QTreeWidgetItem& down = *callers.findItems("down", Qt::MatchExactly).at(0);
    down.setExpanded(true);
    callers.setCurrentItem(down.child(0));
    EXPECT_EQ(workspace().focus().line, 9U) << "the line of the call";

    show("flame");
    auto& data = part<QComboBox>("flame", "data");
    data.setCurrentText("grid");
    Q_EMIT data.activated(data.currentIndex());
    wait_for_jobs();
    EXPECT_THAT(drawn("flame"), testing::AllOf(HasSubstr("down: 50%"), testing::Not(HasSubstr("other: "))));
}

TEST_F(Window, ATracesCallTreeOpensAlongItsHeavyPathAndSelectsAFunction) {
    open_path(source("tests/fixtures/v2-trace.msample"), "flame");
    EXPECT_THAT(drawn("flame"), HasSubstr("main: "));
    show("calls");
    auto& tree = part<QTreeWidget>("calls", "tree");
    const QList<QTreeWidgetItem*> found = tree.findItems("main", Qt::MatchExactly | Qt::MatchRecursive);
    ASSERT_EQ(found.size(), 1);
    EXPECT_TRUE(found.front()->isExpanded());
    EXPECT_EQ(found.front()->text(1).trimmed(), "1");
    const QString callee = found.front()->child(0)->text(0);
    Q_EMIT tree.itemActivated(found.front()->child(0), 0);
    EXPECT_THAT(selection().function, HasSubstr(callee.section('(', 0, 0).toStdString()));
}

TEST_F(Window, CodeWithNoSourceShowsItsInstructions) {
    // Its binary is gone, so only the sampled offsets are known.
    builder.writer().add(Site{.id = 70, .module = 1, .offset = 0x1234, .kind = AccessKind::load});
    builder.perform({70, builder.variable("data", 1 << 28, mib), 1 << 28, mib}, second);
    open_built("code");
    EXPECT_TRUE(window->session()->page("assembly").isVisible());
    EXPECT_THAT(text_of("assembly", "problem"), HasSubstr("/opt/app is gone"));
    EXPECT_EQ(window->session()->page("assembly").table().at(0, "offset"), Cell(std::uint64_t{0x1234}));
}

TEST_F(Window, TheEditorGetsTheFileAsOneWord) {
    EXPECT_EQ(editor_words("edit --goto %f:%l", "/a b/$(x)%l.c", 7),
              QStringList({"edit", "--goto", "/a b/$(x)%l.c:7"}));
    EXPECT_TRUE(editor_words("edit", "-rf", 1).back().startsWith('/'));

    build_walks();
    open_built("source");
    QSettings().setValue("editor", R"(sh -c 'echo "$1" > "$0.opened"' %f %l)");
    workspace().set_focus({.file = "/src/grid.c", .line = 9});
    wait_for_jobs();
    click("source", "edit");
    EXPECT_TRUE(QTest::qWaitFor(
        [&] { return fs::exists(folder / "grid.c.opened") && read_file(folder / "grid.c.opened") == "9\n"; }, 30'000));
}

TEST(WindowWords, SyntaxFollowsCommentsAcrossLinesAndNotIntoStrings) {
    using Kind = SyntaxSpan::Kind;
    SyntaxReader c(language_of("a.c"));
    EXPECT_THAT(c.read("if (x1) /* for"),
                testing::ElementsAre(SyntaxSpan{0, 2, Kind::keyword}, SyntaxSpan{8, 6, Kind::comment}));
    EXPECT_THAT(c.read("do */ \"//\" 12"),
                testing::ElementsAre(SyntaxSpan{0, 5, Kind::comment}, SyntaxSpan{6, 4, Kind::literal},
                                     SyntaxSpan{11, 2, Kind::literal}));
    EXPECT_THAT(SyntaxReader(language_of("a.F90")).read("DO i ! x"),
                testing::ElementsAre(SyntaxSpan{0, 2, Kind::keyword}, SyntaxSpan{5, 3, Kind::comment}));
}

TEST_F(Window, TheDetailsOfDataAreOfTheCurrentObjectButKeepItsNeighboursInALine) {
    const std::array sites{builder.site({{"left", "/src/a.c", 1}}, AccessKind::store),
                           builder.site({{"right", "/src/a.c", 2}}, AccessKind::store)};
    const std::array regions{builder.variable("mine", 1 << 28, 8), builder.variable("yours", (1 << 28) + 8, 8)};
    for (std::uint64_t index = 0; index < 1000; ++index) {
        builder.sample({index * millisecond, sites.at(index % 2), regions.at(index % 2), (1 << 28) + index % 2 * 8,
                        millisecond, static_cast<Id>(1 + index % 2)});
    }
    builder.sample({second, sites[0], builder.variable("apart", 1 << 29, 8), 1 << 29});
    open_built("sharing");
    auto& objects = part<TableView>("objects", "rows");
    for (const int row : {0, 1, 2}) {
        objects.setCurrentIndex(objects.model()->index(row, 0));
        wait_for_jobs();
        EXPECT_EQ(window->session()->page("sharing").table().rows.size(), row < 2 ? 1U : 0U) << row;
    }
    click("sharing", "only object");
    EXPECT_EQ(window->session()->page("sharing").table().rows.size(), 1U);
}

TEST_F(Window, NothingIsDrawnAsResidentOrHotBeforeAMappingWasMade) {
    const Id site = builder.site({{"fill", "/src/a.c", 1}});
    builder.perform(builder.work("early", 1 << 28, mib), second);
    builder.writer().add(Region{80, 1, RegionKind::anonymous, 1 << 30, (1 << 30) + 4 * mib});
    builder.perform({site, 80, 1 << 30, 4 * mib}, 600 * millisecond);
    builder.writer().add(Residency{80, 4 * mib, 0, SessionBuilder::start + 1300 * millisecond});
    open_built("mappings");
    const Plot& plot = part<Plot>("mappings", "mapping plot");
    const QImage picture = const_cast<QWidget*>(plot.canvas())->grab().toImage();
    const auto is_blank_at = [&](double seconds) {
        const auto x = static_cast<int>(plot.transform(QwtAxis::XBottom, seconds));
        int blank = 0;
        for (int y = 0; y < picture.height(); ++y) {
            blank += picture.pixelColor(x, y) == plot.palette().color(QPalette::Base) ? 1 : 0;
        }
        return blank == picture.height();
    };
    EXPECT_TRUE(is_blank_at(0.5));
    EXPECT_TRUE(is_blank_at(0.95));
    EXPECT_FALSE(is_blank_at(1.3));
}

TEST_F(Window, MeasuredCurvesOverlayFunctionsOnAnAxisThatFollows) {
    open_path(source("tests/fixtures/v1-reuse.msample"), "reuse");
    auto& overlay = part<QComboBox>("reuse", "overlay");
    Plot& plot = part<Plot>("reuse", "miss ratio plot");
    for (const char* const choice : {"functions", "none", "functions"}) {
        overlay.setCurrentIndex(overlay.findData(choice));
        wait_for_jobs();
        const double tick =
            plot.axisWidget(QwtAxis::XBottom)->x() + plot.axisScaleDraw(QwtAxis::XBottom)->scaleMap().transform(20);
        EXPECT_NEAR(tick, plot.canvas()->x() + plot.transform(QwtAxis::XBottom, 20), 1);
        EXPECT_EQ(plot.axisScaleDraw(QwtAxis::XBottom)->scaleMap().s2(), plot.canvasMap(QwtAxis::XBottom).s2());
    }
    EXPECT_THAT(drawn("reuse"), testing::AllOf(HasSubstr("measured"), HasSubstr("sweep"), HasSubstr("gather")));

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

TEST_F(Window, MissesByCauseAddUpToEachLoopsMisses) {
    open_path(source("tests/fixtures/v2-excerpts.msample"), "misses");
    const Table rows = show("misses").table();
    ASSERT_GE(rows.rows.size(), 2U);
    const auto amount = [&](const char* key) { return std::get<double>(rows.at(0, key)); };
    EXPECT_NEAR(amount("capacity_misses") + amount("conflict_misses"), amount("misses"), 0.1 * amount("misses"));
    EXPECT_GT(amount("miss_ratio"), 0.9) << "neither loop's data fits L1";
}

TEST_F(Window, TheHeapIsStackedOverFlamesThatLeadToTheirLinesAndFieldsAreLaidOut) {
    open_path(source("tests/fixtures/v1-heap.msample"), "heap");
    Plot& stack = part<Plot>("heap", "heap plot");
    EXPECT_THAT(drawn("heap", &stack), HasSubstr("make_node"));
    auto& flames = part<FlamePlot>("heap", "flame plot");
    const FlameFrame node = *std::ranges::find_if(
        flames.frames(), [](const FlameFrame& frame) { return frame.name.contains("make_node"); });
    click(flames, QPointF(flames.transform(QwtAxis::XBottom, node.start + node.weight / 2),
                          flames.transform(QwtAxis::YLeft, static_cast<double>(node.depth) + 0.5))
                      .toPoint());
    click("heap", "to line");
    EXPECT_EQ(workspace().view(), "source");
    EXPECT_EQ(workspace().focus().line, 54U);
    click(nullptr, "back");

    auto& below = part<QComboBox>("heap", "below");
    below.setCurrentIndex(below.findData("samples"));
    wait_for_jobs();
    EXPECT_THAT(drawn("heap", &flames), HasSubstr("all: 100.0%"));
    drag(stack, at(stack, 0.5, 0.5), at(stack, 0.9, 0.6));
    EXPECT_TRUE(selection().time.has_value());

    show("fields");
    EXPECT_THAT(drawn("fields", &part<Plot>("fields", "layout plot")),
                testing::AllOf(HasSubstr("node: 48 bytes"), HasSubstr("rest[]")));
    EXPECT_EQ(show("allocation").table().at(0, "line"), Cell(std::uint64_t{54}));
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
    EXPECT_EQ(workspace().view(), "heatmap");
    EXPECT_EQ(heatmap().map()->axis.bands().size(), 1U);

    click(nullptr, "clear");
    window->session()->show_view("processes");
    wait_for_jobs();
    EXPECT_EQ(part<TableView>("processes", "rows").table().rows.size(), 4U);
    part<QComboBox>("processes", "keys").setCurrentText("By command");
    wait_for_jobs();
    part<TableView>("processes", "rows").on_chosen(0);
    EXPECT_EQ(selection(), Selection{.command = "app"});
}

TEST_F(Window, OverheadAndTryOpenWithTheirResultAndTheirBaseline) {
    for (std::uint32_t round = 0; round < 6; ++round) {
        builder.writer().add(Trial{"native", round, second});
        builder.writer().add(Trial{"default", round, second + (40 + round % 2 * 20) * millisecond});
    }
    open_built("");
    EXPECT_THAT(text_of("overhead", "sentence"),
                testing::StartsWith("Against the program alone (native, 1.00 s), recording with the defaults changes "
                                    "the time by +5.0% (95% range +3."));
    Tables noisy;
    for (std::uint32_t round = 0; round < 6; ++round) {
        noisy.trials.push_back({"native", round, second});
        noisy.trials.push_back({"default", round, (800 + round % 2 * 500) * millisecond});
    }
    EXPECT_THAT(overhead_sentence(noisy), HasSubstr("noise hides the cost"));

    open_path(source("tests/fixtures/v2-experiments.msample"), "");
    EXPECT_THAT(text_of("try", "sentence"), testing::StartsWith("Against the unchanged program"));
}

} // namespace
} // namespace memsample::test
