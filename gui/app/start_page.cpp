#include "app/start_page.hpp"

#include "models/session_files.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QPushButton>

namespace memsample {

StartPage::StartPage(const QList<QAction*>& commands, const std::function<void(const std::filesystem::path&)>& open) {
    setObjectName("start");
    auto* const buttons = new QHBoxLayout;
    for (QAction* const command : commands) {
        auto* const button = new QPushButton(command->iconText() + "…");
        connect(button, &QPushButton::clicked, command, &QAction::trigger);
        buttons->addWidget(button);
    }
    buttons->addWidget(plain_label("hint", "Or drop a session, a perf.data or a folder here."), 1);
    auto* const layout = new QVBoxLayout(this);
    layout->addLayout(buttons);
    layout->addWidget(plain_label("recent heading", "Recent"));
    layout->addWidget(recent_, 1);
    layout->addWidget(folder_heading_);
    layout->addWidget(folder_, 2);
    for (TableView* const sessions : {recent_, folder_}) {
        sessions->on_chosen = [sessions, open](std::size_t row) { open(sessions->subject_at(row).file); };
    }
}

void StartPage::list(const std::vector<std::filesystem::path>& recent, const std::filesystem::path& folder) {
    folder_heading_->setText("In " + shown(folder.string()));
    job_.start([this, recent, folder](const Job& job, const LatestJob::Post& post) {
        post([this, table = describe_sessions(recent, job)] { recent_->set_table(table); });
        post([this, table = describe_sessions(list_sessions(folder), job)] {
            folder_->set_table(table);
            folder_heading_->setText(folder_heading_->text() + (table.rows.empty() ? ": no sessions" : ""));
        });
    });
}

} // namespace memsample
