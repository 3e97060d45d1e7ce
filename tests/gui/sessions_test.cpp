#include "dialogs/process_picker.hpp"
#include "dialogs/run_dialog.hpp"
#include "gui/window_fixture.hpp"
#include "support/rank_files.hpp"
#include "support/refusal.hpp"

#include <QMimeData>

#include <unistd.h>

namespace memsample::test {
namespace {

std::size_t row_named(const TableView& view, const std::string& name) {
    std::size_t row = 0;
    while (view.table().at(row, "name") != Cell(name)) {
        ++row;
    }
    return row;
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
    EXPECT_THAT(text_of(nullptr, "warnings"), HasSubstr("truncated"));
}

TEST_F(Window, TheStartPageListsAFolderAndWhatWasOpenedAndTakesDrops) {
    build_walks();
    open_built("reuse");
    // Its writer holds the file's lock until it is closed.
    SessionBuilder unfinished;
    unfinished.writer().flush();
    open_path(fs::path(unfinished.path()).parent_path(), "");
    const Table& rows = part<TableView>(nullptr, "sessions").table();
    ASSERT_GE(rows.rows.size(), 2U);
    EXPECT_EQ(rows.at(0, "verdict"), Cell("still being written"));
    EXPECT_EQ(rows.rows[1].subject.file, builder.path());
    EXPECT_EQ(rows.at(1, "command"), Cell("app"));
    EXPECT_EQ(rows.at(1, "mode"), Cell("timer"));
    EXPECT_THAT(std::get<std::string>(rows.at(1, "verdict")), testing::EndsWith("; column walk"));

    QMimeData dropped;
    dropped.setUrls({QUrl::fromLocalFile(path_text(builder.path()))});
    QDragEnterEvent enter({9, 9}, Qt::CopyAction, &dropped, {}, {});
    QDropEvent drop({9, 9}, Qt::CopyAction, &dropped, {}, {});
    QApplication::sendEvent(window.get(), &enter);
    QApplication::sendEvent(window.get(), &drop);
    wait_for_jobs();
    ASSERT_NE(window->session(), nullptr);
    EXPECT_EQ(window->session()->current_place(), "Overview");
}

TEST_F(Window, TwoPickedSessionsAreComparedAgainstTheEarlier) {
    RankFile{.work = {{"mended", 4000}, {"same", 1000}}}.write(folder / "before");
    RankFile{.work = {{"mended", 400}, {"same", 1000}}}.write(folder / "after");
    RankFile{.work = {{"mended", 3990}, {"same", 1000}}}.write(folder / "again");
    open_path(folder.path(), "");
    auto& sessions = part<TableView>(nullptr, "sessions");
    sessions.add_to_selection(row_named(sessions, "before/"));
    EXPECT_FALSE(part<QPushButton>(nullptr, "compare").isEnabled());
    sessions.add_to_selection(row_named(sessions, "after/"));
    click(nullptr, "compare");
    EXPECT_THAT(text_of("diff", "sentence"), testing::StartsWith("after is better than the baseline before: "));
    part<QComboBox>("diff", "compared").setCurrentText("Functions");
    const Table rows = show("diff").table();
    ASSERT_EQ(rows.rows.size(), 2U);
    EXPECT_EQ(rows.at(0, "name"), Cell("mended"));
    EXPECT_EQ(rows.at(0, "significant"), Cell(true));
    EXPECT_EQ(rows.at(1, "significant"), Cell(false));

    window->open_comparison({.view = "diff", .compared = {{folder / "before"}, {folder / "again"}}});
    wait_for_jobs();
    EXPECT_THAT(text_of("diff", "sentence"),
                testing::StartsWith("Noise hides any change between again and the baseline before"));
}

/// Skips where nothing can be recorded.
class RecordingWindow : public Window {
protected:
    void SetUp() override {
        if (const Result probe = run({built("bin/memsample"), "record", "-o", "/dev/null", "true"});
            is_refused_by_machine(probe)) {
            GTEST_SKIP() << probe.err;
        }
    }
    /// Types a command into a new dialog, and presses Enter.
    void record(const QString& command, const QString& environment = {}) {
        workspace().run({});
        part<QLineEdit>(nullptr, "folder").setText(path_text(folder.path()));
        part<QLineEdit>(nullptr, "environment").setText(environment);
        auto* const typed = window->findChild<QLineEdit*>("command");
        typed->setText(command);
        QTest::keyClick(typed, Qt::Key_Return);
    }
    bool log_comes_to_have(const QString& text) const {
        return QTest::qWaitFor([&] { return part<QPlainTextEdit>(nullptr, "log").toPlainText().contains(text); },
                               60'000);
    }
};

TEST_F(RecordingWindow, EnterRunsWithTheFolderAndTheEnvironmentAndStopOpensTheResult) {
    open_three_phases("");
    record("sh -c 'echo \"$GREETING from $PWD\"; exec sleep 100' $(touch x);", "GREETING='héllo there'");
    ASSERT_TRUE(log_comes_to_have("héllo there from " + path_text(folder.path())));
    part<QPushButton>(nullptr, "stop").click();
    ASSERT_TRUE(QTest::qWaitFor([&] { return window->windowTitle().startsWith("recording-"); }, 60'000));
    EXPECT_EQ(workspace().profile()->tables().ending->status, 143U);
    EXPECT_FALSE(fs::exists(folder / "x"));
}

TEST_F(RecordingWindow, AFailedStartKeepsTheOpenSessionAndTheDialog) {
    open_three_phases("");
    record("./no-such-program");
    ASSERT_TRUE(QTest::qWaitFor([&] { return text_of(nullptr, "state").starts_with("Nothing was recorded"); }, 60'000));
    wait_for_jobs();
    EXPECT_TRUE(log_comes_to_have("no-such-program"));
    EXPECT_THAT(window->windowTitle().toStdString(), testing::StartsWith("built.msample"));
    EXPECT_TRUE(fs::is_empty(folder.path()));

    part<QLineEdit>(nullptr, "environment").setText("THREADS 4");
    EXPECT_THAT(text_of(nullptr, "command line"), HasSubstr("'THREADS' is not NAME=VALUE"));
    EXPECT_FALSE(part<QPushButton>(nullptr, "run").isEnabled());
}

TEST_F(Window, TheProcessPickerSearchesCommandLines) {
    using namespace std::string_literals;
    for (const auto& [pid, command] :
         {std::pair("2", ""s), std::pair("41", "redis\0--port\0001\0"s), std::pair("77", "nginx\0"s)}) {
        fs::create_directories(folder / pid);
        write_file(folder / pid + "/cmdline"s, command);
        write_file(folder / pid + "/statm"s, "900 "s + pid);
    }
    std::uint32_t picked = 0;
    auto* const picker = new ProcessPicker(window.get(), folder.path(), [&](std::uint32_t pid) { picked = pid; });
    picker->show();
    const Table& rows = part<TableView>(nullptr, "processes").table();
    ASSERT_EQ(rows.rows.size(), 2U);
    EXPECT_EQ(rows.at(0, "resident_bytes"), Cell(std::uint64_t{77} * static_cast<std::uint64_t>(::getpagesize())));
    QTest::keyClicks(picker->findChild<QLineEdit*>(), "--port\r");
    EXPECT_EQ(picked, 41U);

    const auto* const dialog = new RunDialog(window.get(), {.folder = "/"}, {});
    part<QRadioButton>(nullptr, "attach").click();
    dialog->findChild<QLineEdit*>("process")->setText("41, 77");
    EXPECT_THAT(text_of(nullptr, "command line"), testing::EndsWith("-p 41,77"));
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

} // namespace
} // namespace memsample::test
