#pragma once

#include "app/session_view.hpp"
#include "dialogs/run_dialog.hpp"
#include "app/start_page.hpp"

#include <QMainWindow>
#include <QStackedWidget>

namespace memsample {

/// How to show a session once it is open.
struct Opening {
    QString view; ///< empty for the one that was last in front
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
    void list_folder(const std::filesystem::path& folder);
    /// Null while the start page is shown.
    SessionView* session() const { return session_.get(); }
    /// Why the last thing that was asked for failed; empty if it didn't.
    QString error() const { return message_->text(); }

    SourceMap source_map;

private:
    void add_menus();
    void choose_comparison();
    void show_start_page();
    void show_session(const std::filesystem::path& path, std::shared_ptr<const Profile> profile,
                      const Opening& opening);
    void show_error(const std::string& message);
    void run_cli(RunDialog::Task task);
    void choose_export(QWidget* widget);

    void contextMenuEvent(QContextMenuEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

    bool remembers_;
    std::filesystem::path folder_;
    std::filesystem::path session_path_;
    QLabel* message_ = plain_label("message");
    QStackedWidget* stack_ = new QStackedWidget;
    QWidget* loading_ = new QWidget;
    QProgressBar* progress_ = new QProgressBar;
    StartPage* start_ = nullptr;
    std::unique_ptr<SessionView> session_;
    LatestJob open_job_;
};

/// `light`, `dark` or `system`.
void apply_theme(const QString& theme);

} // namespace memsample
