#include "app/start_page.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QLineEdit>
#include <QScrollBar>

namespace memsample {

StartPage::StartPage(const QList<QAction*>& commands)
    : open_(make_button("open", "Open", [this] { rows_->on_chosen(rows_->selected_rows().front()); })),
      compare_(make_button("compare", "Compare the two", [this] { compare_picked(); })) {
    setObjectName("start");
    auto* const top = new QHBoxLayout;
    top->addWidget(bold_label("title", "Sessions", 1.6), 1);
    for (QAction* const command : commands) {
        top->addWidget(make_button("command", command->text().remove('&'), [command] { command->trigger(); }));
    }
    auto* const search = new QLineEdit;
    search->setPlaceholderText("Search");
    search->setClearButtonEnabled(true);
    connect(search, &QLineEdit::textChanged, this, [this](const QString& text) { rows_->search(text); });
    auto* const place = new QHBoxLayout;
    place->addWidget(make_button("up", "Up", [this] { on_list(folder_.parent_path()); }));
    place->addWidget(heading_, 3);
    place->addWidget(search, 1);
    auto* const bottom = new QHBoxLayout;
    bottom->addWidget(advice_, 1);
    bottom->addWidget(compare_);
    bottom->addWidget(open_);
    auto* const layout = new QVBoxLayout(this);
    layout->addLayout(top);
    layout->addLayout(place);
    layout->addWidget(rows_, 1);
    layout->addLayout(bottom);

    rows_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    rows_->on_chosen = [this](std::size_t row) { on_open(rows_->subject_at(row).file); };
    connect(rows_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] { offer_actions(); });
    next_look_.setSingleShot(true);
    next_look_.setInterval(1000);
    next_look_.callOnTimeout(this, [this] {
        // A folder that changes all the time must not keep a verdict from ever being found.
        if (is_looking_) {
            next_look_.start();
        } else {
            look_again();
        }
    });
    connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
        if (isVisible() && !next_look_.isActive()) {
            next_look_.start();
        }
    });
    job_.on_progress = [this](double fraction) { is_looking_ = fraction < 1; };
    offer_actions();
}

void StartPage::list(std::vector<std::filesystem::path> recent, std::filesystem::path folder) {
    if (!watcher_.directories().isEmpty()) {
        watcher_.removePaths(watcher_.directories());
    }
    recent_ = std::move(recent);
    folder_ = std::move(folder);
    watcher_.addPath(path_text(folder_));
    heading_->setText(shown(folder_.string()));
    look_again();
}

void StartPage::showEvent(QShowEvent* /*event*/) {
    rows_->setFocus();
    look_again();
}

void StartPage::hideEvent(QHideEvent* /*event*/) {
    next_look_.stop();
    job_.cancel();
}

void StartPage::look_again() {
    if (folder_.empty() || !isVisible()) {
        return;
    }
    is_looking_ = true;
    job_.start([this, folder = folder_, recent = recent_, known = sessions_](const Job& job,
                                                                             const LatestJob::Post& post) {
        std::vector<ListedSession> sessions = list_sessions(folder, recent, known, job);
        const auto deliver = [&] {
            post([this, sessions] {
                sessions_ = sessions;
                show_sessions();
            });
        };
        deliver();
        auto delivered = std::chrono::steady_clock::now();
        for (ListedSession& session : sessions) {
            if (!session.verdict) {
                session.verdict = find_verdict(session.path, job.quiet());
            }
            if (const auto now = std::chrono::steady_clock::now(); now - delivered > std::chrono::milliseconds(400)) {
                delivered = now;
                deliver();
            }
        }
        deliver();
    });
}

/// The user may be picking rows while verdicts come in.
void StartPage::show_sessions() {
    std::set<std::string> picked;
    for (const std::size_t row : rows_->selected_rows()) {
        picked.insert(rows_->subject_at(row).file);
    }
    const int scrolled = rows_->verticalScrollBar()->value();
    rows_->set_table(sessions_table(sessions_, folder_));
    for (std::size_t row = 0; row < sessions_.size(); ++row) {
        if (picked.contains(sessions_[row].path.string())) {
            rows_->add_to_selection(row);
        }
    }
    rows_->verticalScrollBar()->setValue(scrolled);
    offer_actions();
    if (std::ranges::any_of(sessions_, &ListedSession::is_being_written)) {
        next_look_.start();
    }
}

void StartPage::offer_actions() {
    const std::size_t picked = rows_->selected_rows().size();
    open_->setEnabled(picked == 1);
    compare_->setEnabled(picked == 2);
    advice_->setText(
        sessions_.empty()
            ? "There are no sessions here. Record one, or drop a session, a perf.data or a folder on this window."
            : "A double click opens a session. Pick two with Ctrl to compare them: the earlier is the baseline.");
}

void StartPage::compare_picked() {
    const std::vector<std::size_t> rows = rows_->selected_rows();
    const auto [earlier, later] =
        std::minmax(sessions_.at(rows.front()), sessions_.at(rows.back()),
                    [](const ListedSession& left, const ListedSession& right) { return left.date < right.date; });
    on_compare(earlier.path, later.path);
}

} // namespace memsample
