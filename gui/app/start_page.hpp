#pragma once

#include "models/latest_job.hpp"
#include "models/qt_text.hpp"
#include "models/session_list.hpp"
#include "widgets/small_widgets.hpp"
#include "widgets/table_view.hpp"

#include <QFileSystemWatcher>
#include <QTimer>

namespace memsample {

/// The sessions of one folder and the recent ones, to open one or to compare two. It follows the folder while it is
/// shown.
class StartPage : public QWidget {
public:
    /// `commands` become buttons.
    explicit StartPage(const QList<QAction*>& commands);

    void list(std::vector<std::filesystem::path> recent, std::filesystem::path folder);

    std::function<void(const std::filesystem::path&)> on_open;
    std::function<void(const std::filesystem::path& folder)> on_list;
    std::function<void(const std::filesystem::path& earlier, const std::filesystem::path& later)> on_compare;

private:
    void look_again();
    void show_sessions();
    void offer_actions();
    void compare_picked();
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

    std::filesystem::path folder_;
    std::vector<std::filesystem::path> recent_;
    std::vector<ListedSession> sessions_;
    LineLabel* heading_ = new LineLabel("folder heading", Qt::ElideLeft);
    TableView* rows_ = new TableView("sessions");
    QLabel* advice_ = plain_label("advice");
    QPushButton* open_;
    QPushButton* compare_;
    QFileSystemWatcher watcher_;
    QTimer next_look_;
    LatestJob job_;
    bool is_looking_ = false;
};

} // namespace memsample
