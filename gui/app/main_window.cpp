#include "app/main_window.hpp"

#include "app/export.hpp"
#include "models/session_files.hpp"
#include "widgets/colours.hpp"

#include <QActionGroup>
#include <QApplication>
#include <QDragEnterEvent>
#include <QFileDialog>
#include <QMenuBar>
#include <QMimeData>
#include <QPointer>
#include <QSettings>

namespace memsample {

void apply_theme(const QString& theme) {
    static const QPalette system_palette = QApplication::palette();
    QApplication::setPalette(theme == "dark" ? dark_palette() : theme == "light" ? light_palette() : system_palette);
}

MainWindow::MainWindow(bool remembers) : remembers_(remembers), folder_(to_path(QDir::currentPath())) {
    setAcceptDrops(true);
    add_menus();
    message_->setStyleSheet("background: #d55e00; color: white; padding: 6px");
    auto* const cancel = new QPushButton("Cancel");
    cancel->setObjectName("cancel");
    cancel->setShortcut(QKeySequence::Cancel);
    connect(cancel, &QPushButton::clicked, this, [this] {
        open_job_.cancel();
        loading_->hide();
    });
    auto* const loading_row = new QHBoxLayout(loading_);
    loading_row->addWidget(new QLabel("Opening"));
    loading_row->addWidget(progress_, 1);
    loading_row->addWidget(cancel);
    open_job_.on_progress = [this](double fraction) {
        progress_->setValue(static_cast<int>(100 * fraction));
        loading_->setVisible(fraction < 1);
    };
    open_job_.on_error = [this](const std::string& message) { show_error(message); };

    setCentralWidget(new QWidget);
    auto* const layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins({});
    layout->addWidget(message_);
    layout->addWidget(loading_);
    layout->addWidget(stack_, 1);
    stack_->addWidget(start_);
    message_->hide();
    loading_->hide();
    resize(1400, 860);
    if (remembers) {
        restoreGeometry(QSettings().value("geometry").toByteArray());
    }
}

MainWindow::~MainWindow() {
    if (remembers_) {
        QSettings().setValue("geometry", saveGeometry());
    }
}

void MainWindow::add_menus() {
    const auto open_chosen = [this](const QString& path) {
        if (!path.isEmpty()) {
            open(to_path(path));
        }
    };
    QMenu* const file = menuBar()->addMenu("&File");
    const QList<QAction*> commands{
        file->addAction("&Record…", QKeySequence("Ctrl+R"), [this] { run_cli(RunDialog::Task::record); }),
        file->addAction("&Open…", QKeySequence::Open,
                        [=, this] {
                            open_chosen(QFileDialog::getOpenFileName(this, "Open", path_text(folder_),
                                                                     "Sessions (*.msample *.data);;All files (*)"));
                        }),
        file->addAction("Open &folder…", QKeySequence("Ctrl+Shift+O"), [=, this] {
            open_chosen(QFileDialog::getExistingDirectory(this, "Open folder", path_text(folder_)));
        })};
    for (QAction* const command : commands) {
        command->setIconText(command->text().remove('&').remove(QChar(0x2026)));
    }
    start_ = new StartPage(commands, [this](const std::filesystem::path& path) { open(path); });
    file->addAction("Co&mpare with…", QKeySequence("Ctrl+D"), [this] { choose_comparison(); });
    file->addAction("&Export view…", QKeySequence("Ctrl+E"),
                    [this] { choose_export(session_ ? static_cast<QWidget*>(&session_->current_page()) : start_); });
    file->addAction("&Close session", QKeySequence("Ctrl+W"), [this] { show_start_page(); });
    file->addAction("&Quit", QKeySequence("Ctrl+Q"), [this] { close(); });

    QMenu* const view = menuBar()->addMenu("&View");
    auto* const themes = new QActionGroup(this);
    for (const QString theme : {"system", "light", "dark"}) {
        QAction* const action = themes->addAction(view->addAction("Use the " + theme + " palette", [theme] {
            apply_theme(theme);
            QSettings().setValue("theme", theme);
        }));
        action->setCheckable(true);
        action->setChecked(QSettings().value("theme", "system") == theme);
    }
}

void MainWindow::choose_comparison() {
    if (!session_) {
        return show_error("Open the later session first.");
    }
    DiffSides sides{{}, {session_path_}};
    std::ranges::transform(QFileDialog::getOpenFileNames(this, "Choose one or more earlier runs", path_text(folder_),
                                                         "Sessions (*.msample *.data)"),
                           std::back_inserter(sides.before), to_path);
    if (!sides.before.empty() && session_) {
        session_->compare(std::move(sides));
        session_->show_view("diff");
    }
}

void MainWindow::show_error(const std::string& message) {
    message_->setText(shown(message));
    message_->setVisible(!message.empty());
}

void MainWindow::show_start_page() {
    session_.reset();
    std::vector<std::filesystem::path> recent;
    std::ranges::transform(remembers_ ? QSettings().value("recent").toStringList() : QStringList(),
                           std::back_inserter(recent), to_path);
    start_->list(recent, folder_);
    setWindowTitle("memsample");
}

void MainWindow::open(const std::filesystem::path& path, const Opening& opening) {
    show_error("");
    std::error_code ignored;
    const std::filesystem::path whole =
        (std::filesystem::absolute(path, ignored) / "").lexically_normal().parent_path();
    open_job_.on_progress(0);
    open_job_.start([this, whole, opening](const Job& job, const LatestJob::Post& post) {
        const std::shared_ptr<const Profile> profile = load_profile(whole, opening.wrappers, job);
        Opening resolved = opening;
        if (profile) {
            resolve_clock_time(resolved.selection, *profile);
        }
        post([this, whole, resolved, profile] {
            profile ? show_session(whole, profile, resolved) : list_folder(whole);
        });
    });
}

void MainWindow::list_folder(const std::filesystem::path& folder) {
    loading_->hide();
    folder_ = folder;
    show_start_page();
}

void MainWindow::show_session(const std::filesystem::path& path, std::shared_ptr<const Profile> profile,
                              const Opening& opening) {
    constexpr int most_recent = 10;
    session_.reset();
    loading_->hide();
    const bool is_comparison = !profile->tables().trials.empty();
    session_ = std::make_unique<SessionView>(std::move(profile), opening.selection, source_map,
                                             [this] { run_cli(RunDialog::Task::overhead); });
    if (remembers_) {
        session_->restore_layout();
        QStringList recent = QSettings().value("recent").toStringList();
        recent.removeAll(path_text(path));
        recent.push_front(path_text(path));
        QSettings().setValue("recent", recent.mid(0, most_recent));
    }
    session_->findChild<QCheckBox*>("side by side")->setChecked(opening.side_by_side);
    auto* const overlay = session_->findChild<QComboBox*>("overlay");
    overlay->setCurrentIndex(overlay->findData(opening.overlay));
    session_path_ = path;
    if (!opening.compared.before.empty()) {
        session_->compare(opening.compared);
    }
    session_->show_view(opening.view.isEmpty() && is_comparison ? "overhead" : opening.view);
    session_->resize(stack_->size());
    stack_->setCurrentIndex(stack_->addWidget(session_.get()));
    std::error_code ignored;
    folder_ = std::filesystem::is_directory(path, ignored) ? path : path.parent_path();
    setWindowTitle(shown(path.filename().string()) + " – memsample");
}

void MainWindow::run_cli(RunDialog::Task task) {
    const Run run = session_ && !session_->workspace().profile()->tables().run.imported
                        ? session_->workspace().profile()->tables().run
                        : Run{};
    std::error_code ignored;
    const std::filesystem::path folder =
        std::filesystem::is_directory(run.directory, ignored) ? run.directory : folder_.string();
    (new RunDialog(this, task, shown(run.command), path_text(folder), [this](const std::filesystem::path& path) {
        open(path);
    }))->show();
}

void MainWindow::contextMenuEvent(QContextMenuEvent* event) {
    QWidget* widget = childAt(event->pos());
    while (widget != nullptr && !widget->inherits("QwtPlot") && !widget->inherits("QTableView")) {
        widget = widget->parentWidget();
    }
    if (widget != nullptr) {
        auto* const menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        menu->addAction("Export this…", widget, [this, widget] { choose_export(widget); });
        menu->popup(event->globalPos());
    }
}

void MainWindow::choose_export(QWidget* widget) {
    // A recording that ends meanwhile replaces the session.
    const QPointer<QWidget> target(widget);
    const QString name = widget->objectName();
    QString filter;
    QString path = QFileDialog::getSaveFileName(this, "Export " + name, path_text(folder_) + "/" + name,
                                                "PNG (*.png);;SVG (*.svg);;PDF (*.pdf);;CSV (*.csv)", &filter);
    try {
        if (!path.isEmpty() && target) {
            path += QFileInfo(path).suffix().isEmpty() ? "." + filter.left(3).toLower() : "";
            export_view(*target, path);
        }
    } catch (const Error& error) {
        show_error(error.what());
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (event->mimeData()->urls().value(0).isLocalFile()) {
        event->acceptProposedAction();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    open(to_path(event->mimeData()->urls().value(0).toLocalFile()));
}

} // namespace memsample
