#pragma once

#include "app/export.hpp"
#include "app/session_view.hpp"
#include "app/start_page.hpp"
#include "names/file_finder.hpp"

#include <QMainWindow>
#include <QProgressBar>
#include <QStackedWidget>

namespace memsample {

/// How to show a session once it is open.
struct Opening {
    QString view; ///< empty for the one that suits the session
    Selection selection;
    bool side_by_side = false;         ///< the heatmap's phases
    QString overlay = "none";          ///< on the reuse curve
    std::vector<std::string> wrappers; ///< of the allocator
    DiffSides compared;
};

class MainWindow : public QMainWindow {
public:
    /// With `remembers`, it keeps its layout and its recent sessions in the user's settings.
    explicit MainWindow(bool remembers);
    ~MainWindow() override;

    /// A session, a perf.data, or a folder to list. Returns at once.
    void open(const std::filesystem::path& path, const Opening& opening = {});
    /// Like `open`, on the last of the later runs.
    void open_comparison(const Opening& opening);
    void list_folder(const std::filesystem::path& folder);
    /// Null while the start page is shown.
    SessionView* session() const { return session_.get(); }
    /// Why the last thing that was asked for failed; empty if it didn't.
    QString error() const { return message_->text(); }

    SourceMap source_map;
    SearchPaths search_paths;

private:
    QList<QAction*> add_file_menu();
    void add_view_menu();
    void add_help_menu();
    void add_banners(QVBoxLayout& layout);
    void show_start_page();
    void show_session(OpenSession opened, const Opening& opening);
    void show_error(const std::string& message);
    void run_cli(RunRequest request);
    /// `part` may be null.
    void choose_export(const Page& page, QWidget* part);

    void contextMenuEvent(QContextMenuEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

    bool remembers_;
    std::filesystem::path folder_;
    QWidget* problem_ = new QWidget;
    QLabel* message_ = plain_label("message");
    QStackedWidget* stack_ = new QStackedWidget;
    QWidget* loading_ = new QWidget;
    LineLabel* loading_label_ = new LineLabel("opening");
    QProgressBar* progress_ = new QProgressBar;
    StartPage* start_ = nullptr;
    QList<QAction*> session_actions_;
    std::unique_ptr<SessionView> session_;
    LatestJob open_job_;
};

} // namespace memsample
