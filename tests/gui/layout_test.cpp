#include "dialogs/help_window.hpp"
#include "gui/window_fixture.hpp"
#include "widgets/colours.hpp"
#include "widgets/theme.hpp"

#include <QCheckBox>
#include <QHeaderView>
#include <QScrollArea>
#include <QThread>

namespace memsample::test {
namespace {

QStringList every_view() {
    QStringList views{"bottom-up", "flame", "allocation", "misses", "diff"};
    for (const View& view : all_views()) {
        views << shown(view.name);
    }
    return views;
}

bool is_in_scroller(const QWidget* widget) {
    while (widget != nullptr && !widget->inherits("QAbstractScrollArea")) {
        widget = widget->parentWidget();
    }
    return widget != nullptr;
}

/// What a user would find wrong with the widgets that are in sight.
std::vector<std::string> flaws_of(const QWidget& window) {
    std::vector<std::string> flaws;
    for (const QWidget* const widget : window.findChildren<QWidget*>()) {
        const auto add = [&](const QString& flaw) {
            flaws.push_back(
                (QString(widget->metaObject()->className()) + " '" + widget->objectName() + "' " + flaw).toStdString());
        };
        if (!widget->isVisible()) {
            continue;
        }
        const bool is_control = widget->inherits("QAbstractButton") || widget->inherits("QTabBar");
        if ((is_control || widget->inherits("QComboBox") || widget->inherits("QwtPlot") ||
             widget->inherits("QLabel")) &&
            !is_in_scroller(widget) && !widget->parentWidget()->rect().contains(widget->geometry()) &&
            !widget->geometry().isEmpty()) {
            add("is cut off");
        }
        if (is_control && widget->objectName() != "chip" && !widget->parentWidget()->inherits("QLineEdit") &&
            widget->width() < widget->sizeHint().width()) {
            add("is too narrow");
        }
        if (const auto* const label = qobject_cast<const QLabel*>(widget)) {
            if (label->wordWrap() && !is_in_scroller(label) &&
                label->heightForWidth(label->width()) > label->height()) {
                add("loses lines");
            }
            // These hold the program's own words.
            const bool is_quoted = QStringList{"command", "code", "fact"}.contains(label->objectName());
            if (!is_quoted && (label->text().contains('`') || label->text().contains(" --"))) {
                add("has the command line's words: " + label->text());
            }
            if (label->textFormat() != Qt::PlainText && label->text().contains("<b>")) {
                add("reads a name as markup");
            }
        }
        const auto* const header = qobject_cast<const QHeaderView*>(widget);
        for (int section = 0; header != nullptr && section < header->count(); ++section) {
            const QString title = header->model()->headerData(section, Qt::Horizontal).toString().trimmed();
            if (!title.isEmpty() && !header->model()->headerData(section, Qt::Horizontal, Qt::ToolTipRole).isValid()) {
                add("has no tip for " + title);
            }
        }
    }
    return flaws;
}

TEST_F(Window, EveryViewOfEveryFixtureFitsASmallWindowAndShowsSomethingOrSaysWhy) {
    const QSize small(1100, 700);
    window->resize(small);
    for (const fs::directory_entry& fixture : fs::directory_iterator(source("tests/fixtures"))) {
        open_path(fixture.path(), "summary");
        workspace().set_focus({.finding = "A finding's banner takes a line too."});
        for (const QString& view : every_view()) {
            SCOPED_TRACE(fixture.path().filename().string() + " " + view.toStdString());
            const Page& page = show(view);
            EXPECT_TRUE(page.isVisible());
            EXPECT_EQ(page.error(), "");
            // These three may show a sentence, a sketch or a second table in place of their rows.
            const bool shows_other = view == "overhead" || view == "pattern" || view == "sharing";
            EXPECT_TRUE(!page.table().rows.empty() || !page.why_empty().isEmpty() || shows_other);
            EXPECT_THAT(page.notes().join(' ').toStdString(), testing::Not(testing::ContainsRegex("`| --[a-z]")));
            EXPECT_THAT(flaws_of(*window), testing::IsEmpty());
            ASSERT_EQ(window->size(), small);
        }
    }
}

TEST_F(Window, ClearStaysInReachOfTheLongestSelectionAndNamesStayText) {
    window->resize(1100, 700);
    open_three_phases("heatmap");
    workspace().select({.pid = 100,
                        .tid = 100,
                        .command = "app*",
                        .time = Range{second, 2 * second},
                        .address = Range{1, UINT64_MAX / 2},
                        .function = "<b>sum",
                        .object = "<b>sum_data",
                        .kind = AccessKind::load,
                        .phase = 2});
    for (const QString& view : every_view()) {
        show(view);
        EXPECT_THAT(flaws_of(*window), testing::IsEmpty()) << view.toStdString();
    }
    EXPECT_EQ(window->size(), QSize(1100, 700));
    click(nullptr, "clear");
    EXPECT_EQ(selection(), Selection{});
}

TEST_F(Window, PagesWithNoDataAreHiddenAndTheOverviewOffersThem) {
    open_three_phases("");
    auto& pages = part<QListWidget>(nullptr, "pages");
    QStringList reached;
    for (int row = pages.count(); row-- > 0;) {
        if (!pages.isRowHidden(row)) {
            QTest::mouseClick(pages.viewport(), Qt::LeftButton, {}, pages.visualItemRect(pages.item(row)).center());
            reached.push_front(window->session()->current_place());
        }
    }
    EXPECT_EQ(reached, QStringList({"Overview", "Patterns", "Code", "Data", "Cache"}));
    wait_for_jobs();
    EXPECT_THAT(drawn("summary"), HasSubstr("Heap needs"));
    click("summary", "take offer");
    EXPECT_THAT(text_of(nullptr, "command line"), testing::EndsWith("--reuse -- app"));
    for (const char* const tool : {"Compare", "Overhead", "Try"}) {
        click(nullptr, tool);
        EXPECT_EQ(window->session()->current_place(), tool);
    }
}

TEST_F(Window, EveryNameForAViewOpensItsPlace) {
    open_three_phases("");
    for (const auto& [name, place] : std::map<QString, QString>{
             {"summary", "Overview"},  {" Overview", "Overview"},  {"heatmap", "Patterns"}, {"phases", "Patterns"},
             {"pattern", "Patterns"},  {"code", "Code"},           {"source", "Code"},      {"calls", "Code"},
             {"top-down", "Code"},     {"flame", "Code"},          {"objects", "Data"},     {"fields", "Data"},
             {"sharing", "Data"},      {"mappings", "Data"},       {"reuse", "Cache"},      {"levels", "Cache"},
             {"heap", "Heap"},         {"processes", "Processes"}, {"ranks", "Processes"},  {"messages", "Processes"},
             {"overhead", "Overhead"}, {"diff", "Compare"}}) {
        show(window_view_named(name));
        EXPECT_EQ(window->session()->current_place(), place) << name.toStdString();
    }
    EXPECT_THROW(window_view_named("tabs"), Error);
}

TEST_F(Window, CancelStopsTheWorkAndTakesTheOldResultAway) {
    open_three_phases("objects");
    workspace().select(&Selection::phase, 2U);
    ASSERT_FALSE(workspace().tasks.entries().empty());
    EXPECT_THAT(text_of(nullptr, "work"), HasSubstr("Working out"));
    part<QAbstractButton>(nullptr, "cancel work").click();
    wait_for_jobs();
    EXPECT_EQ(window->session()->page("objects").why_empty(), "Cancelled.");
    click("objects", "remedy");
    EXPECT_EQ(window->session()->page("objects").table().at(0, "name"), Cell("<b>sum_data"));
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

/// Those that open a dialog, and would wait for it, are left out.
std::vector<QWidget*> widgets_to_try(const QWidget& session) {
    std::vector<QWidget*> widgets;
    for (QWidget* const widget : session.findChildren<QWidget*>()) {
        const bool asks = QStringList{"edit", "locate", "baseline", "remedy", "info"}.contains(widget->objectName());
        const bool is_viewport =
            widget->objectName() == "qt_scrollarea_viewport" && widget->parentWidget()->objectName() != "lines";
        if (widget->isVisible() && widget->isEnabled() && !asks &&
            (is_viewport || widget->inherits("QAbstractButton") || widget->inherits("QTabBar") ||
             widget->inherits("QComboBox") || widget->inherits("QwtPlotCanvas"))) {
            widgets.push_back(widget);
        }
    }
    return widgets;
}

void use_at_random(QWidget& widget, std::mt19937_64& random) {
    const auto below = [&](int limit) {
        return static_cast<int>(random() % static_cast<std::uint64_t>(std::max(limit, 1)));
    };
    // The rows of a list are at its top.
    const QPoint place(below(widget.width()),
                       below(widget.inherits("QwtPlotCanvas") ? widget.height() : std::min(widget.height(), 200)));
    if (auto* const choice = qobject_cast<QComboBox*>(&widget)) {
        choice->setCurrentIndex(below(choice->count()));
        Q_EMIT choice->activated(choice->currentIndex());
    } else if (!widget.inherits("QwtPlotCanvas") || below(3) == 0) {
        QTest::mouseClick(&widget, Qt::LeftButton, {}, place);
        if (below(4) == 0 && widget.isVisible()) {
            QTest::mouseDClick(&widget, Qt::LeftButton, {}, place);
        }
    } else if (below(2) == 0) {
        QTest::mousePress(&widget, Qt::LeftButton, {}, place);
        QTest::mouseRelease(&widget, Qt::LeftButton, {}, {below(widget.width()), below(widget.height())});
    } else {
        QWheelEvent wheel(place, place, {}, {0, 120 * (below(9) - 3)}, {},
                          below(2) == 0 ? Qt::ControlModifier : Qt::NoModifier, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&widget, &wheel);
    }
}

TEST_F(Window, RandomClicksNeitherBreakAViewNorGrowTheWindow) {
    std::mt19937_64 random(static_cast<std::uint64_t>(testing::GTEST_FLAG(random_seed)));
    window->resize(1100, 700);
    for (const char* const fixture : {"v2-excerpts", "v1-heap", "v1-pebs", "v1-rank", "v2-trace"}) {
        open_path(source("tests/fixtures/" + std::string(fixture) + ".msample"), "");
        workspace().run = [](const RunRequest& /*request*/) {};
        for (int step = 0; step < 150; ++step) {
            const std::vector<QWidget*> widgets = widgets_to_try(*window->session());
            use_at_random(*widgets[random() % widgets.size()], random);
            // Some clicks come before the work of the last is done.
            if (step % 3 != 0) {
                wait_for_jobs();
            }
            if (step % 10 == 9) {
                show(every_view().at(
                    static_cast<qsizetype>(random() % static_cast<std::uint64_t>(every_view().size()))));
            }
            if (step % 30 == 29) {
                workspace().select({});
            }
            ASSERT_EQ(window->size(), QSize(1100, 700));
            ASSERT_THAT(window->session()->current_page().error().toStdString(),
                        testing::AnyOf("", HasSubstr("in the selected time")))
                << fixture << " " << step;
        }
    }
}

TEST_F(Window, ACheckBoxStandsOutInTheDarkPalette) {
    apply_theme("dark");
    QCheckBox box;
    const QImage picture = box.grab().toImage();
    int lightest = 0;
    for (int x = 0; x < picture.width(); ++x) {
        lightest = std::max(lightest, picture.pixelColor(x, picture.height() / 2).lightness());
    }
    EXPECT_GT(lightest - box.palette().color(QPalette::Window).lightness(), 90);
    apply_theme("light");
}

TEST_F(Window, TheManualHasASectionForEveryPlace) {
    open_three_phases("");
    const HelpWindow help(nullptr, "gui.md");
    const QStringList lines = help.findChild<QTextBrowser*>()->toPlainText().split('\n');
    for (const QString& view : every_view()) {
        show(view);
        EXPECT_TRUE(lines.contains(window->session()->current_place())) << view.toStdString();
    }
    EXPECT_TRUE(lines.contains("Sessions") && lines.contains("Keys"));
}

} // namespace
} // namespace memsample::test
