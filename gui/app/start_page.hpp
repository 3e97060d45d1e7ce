#pragma once

#include "models/latest_job.hpp"
#include "models/qt_text.hpp"
#include "widgets/table_view.hpp"

namespace memsample {

/// The recent sessions, and those of one folder.
class StartPage : public QWidget {
public:
    /// `commands` become buttons.
    StartPage(const QList<QAction*>& commands, const std::function<void(const std::filesystem::path&)>& open);

    void list(const std::vector<std::filesystem::path>& recent, const std::filesystem::path& folder);

private:
    QLabel* folder_heading_ = plain_label("folder heading");
    TableView* recent_ = new TableView("recent");
    TableView* folder_ = new TableView("folder");
    LatestJob job_;
};

} // namespace memsample
