#include "app/main_window.hpp"

#include "compare/diff_report.hpp"
#include "dialogs/help_window.hpp"
#include "dialogs/run_dialog.hpp"
#include "models/session_files.hpp"
#include "names/disassembly.hpp"
#include "pages/heatmap_page.hpp"
#include "pages/reuse_page.hpp"
#include "widgets/editor.hpp"
#include "widgets/theme.hpp"

#include <QActionGroup>
#include <QDragEnterEvent>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QPointer>
#include <QSettings>

namespace memsample {
namespace {

std::filesystem::path whole_path(const std::filesystem::path& path) {
    std::error_code ignored;
    return (std::filesystem::absolute(path, ignored) / "").lexically_normal().parent_path();
}

QString first_view_of(const Tables& tables) {
    if (!tables.trials.empty()) {
        return "overhead";
    }
    return tables.experiments.size() > 1 ? "try" : "summary";
}

void remember_as_recent(const std::filesystem::path& path) {
    constexpr int most_recent = 10;
    QStringList recent = QSettings().value("recent").toStringList();
    recent.removeAll(path_text(path));
    recent.push_front(path_text(path));
    QSettings().setValue("recent", recent.mid(0, most_recent));
}

} // namespace

MainWindow::MainWindow(bool remembers) : remembers_(remembers), folder_(to_path(QDir::currentPath())) {
    setAcceptDrops(true);
    start_ = new StartPage(add_file_menu());
    add_view_menu();
    add_help_menu();
    start_->on_open = [this](const std::filesystem::path& path) { open(path); };
    start_->on_list = [this](const std::filesystem::path& folder) { list_folder(folder); };
    start_->on_compare = [this](const std::filesystem::path& earlier, const std::filesystem::path& later) {
        open_comparison({.view = "diff", .compared = {{earlier}, {later}}});
    };

    setCentralWidget(new QWidget);
    auto* const layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins({});
    layout->setSpacing(0);
    add_banners(*layout);
    layout->addWidget(stack_, 1);
    stack_->addWidget(start_);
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

void MainWindow::add_banners(QVBoxLayout& layout) {
    message_->setStyleSheet("background: #b34700; color: white; padding: 6px");
    auto* const problem_row = new QHBoxLayout(problem_);
    problem_row->addWidget(message_, 1);
    problem_row->addWidget(make_button("dismiss", "Dismiss", [this] { show_error(""); }));

    QPushButton* const cancel = make_button("cancel", "Cancel", [this] {
        open_job_.cancel();
        loading_->hide();
        if (!session_) {
            show_start_page();
        }
    });
    cancel->setShortcut(QKeySequence::Cancel);
    auto* const loading_row = new QHBoxLayout(loading_);
    loading_row->addWidget(loading_label_);
    loading_row->addWidget(progress_, 1);
    loading_row->addWidget(cancel);
    open_job_.on_progress = [this](double fraction) {
        progress_->setValue(static_cast<int>(100 * fraction));
        loading_->setVisible(fraction < 1);
    };
    open_job_.on_error = [this](const std::string& message) {
        show_error(message);
        if (!session_) {
            show_start_page();
        }
    };
    for (QWidget* const banner : {problem_, loading_}) {
        layout.addWidget(banner);
        banner->hide();
    }
}

/// Returns the commands that the start page has buttons for.
QList<QAction*> MainWindow::add_file_menu() {
    const auto open_chosen = [this](const QString& path) {
        if (!path.isEmpty()) {
            open(to_path(path));
        }
    };
    QMenu* const file = menuBar()->addMenu("&File");
    QList<QAction*> commands{
        file->addAction("&Record…", QKeySequence("Ctrl+R"), [this] { run_cli({}); }),
        file->addAction("&Open…", QKeySequence::Open,
                        [=, this] {
                            open_chosen(QFileDialog::getOpenFileName(this, "Open", path_text(folder_),
                                                                     "Sessions (*.msample *.data);;All files (*)"));
                        }),
        file->addAction("Open &folder…", QKeySequence("Ctrl+Shift+O"), [=, this] {
            open_chosen(QFileDialog::getExistingDirectory(this, "Open folder", path_text(folder_)));
        })};
    file->addSeparator();
    session_actions_ = {file->addAction("Co&mpare with…", QKeySequence("Ctrl+D"),
                                        [this] {
                                            session_->show_view("diff");
                                            session_->comparison().choose_baseline();
                                        }),
                        file->addAction("&Export view…", QKeySequence("Ctrl+E"),
                                        [this] { choose_export(session_->current_page(), nullptr); }),
                        file->addAction("&Close session", QKeySequence("Ctrl+W"), [this] { show_start_page(); })};
    for (QAction* const action : session_actions_) {
        action->setEnabled(false);
    }
    file->addSeparator();
    file->addAction("&Quit", QKeySequence("Ctrl+Q"), [this] { close(); });
    return commands;
}

void MainWindow::add_view_menu() {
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
    view->addSeparator();
    view->addAction("Choose the &editor…", [this] { choose_editor(this); });
}

void MainWindow::add_help_menu() {
    QMenu* const help = menuBar()->addMenu("&Help");
    help->addAction("This &page", QKeySequence::HelpContents, [this] {
        (new HelpWindow(this, "gui.md", session_ ? session_->current_place() : "Sessions"))->show();
    });
    help->addAction("&Keys", [this] { (new HelpWindow(this, "gui.md", "Keys"))->show(); });
    for (const auto& [text, page] :
         {std::pair("&Tutorial", "tutorial.md"), std::pair("What the &findings mean", "findings.md"),
          std::pair("&Glossary", "glossary.md")}) {
        help->addAction(text, [this, file = page] { (new HelpWindow(this, file))->show(); });
    }
    help->addSeparator();
    help->addAction("&About", [this] {
        QMessageBox::about(this, "About memsample",
                           "memsample " MEMSAMPLE_VERSION ", a memory profiler for Linux.\n\nThe window uses Qt, and "
                           "is based in part on the work of the Qwt project.");
    });
}

void MainWindow::show_error(const std::string& message) {
    message_->setText(shown(message));
    problem_->setVisible(!message.empty());
}

void MainWindow::show_start_page() {
    session_.reset();
    for (QAction* const action : session_actions_) {
        action->setEnabled(false);
    }
    std::vector<std::filesystem::path> recent;
    std::ranges::transform(remembers_ ? QSettings().value("recent").toStringList() : QStringList(),
                           std::back_inserter(recent), to_path);
    start_->list(std::move(recent), folder_);
    setWindowTitle("memsample");
}

void MainWindow::open(const std::filesystem::path& path, const Opening& opening) {
    show_error("");
    loading_label_->setText("Opening " + shown(whole_path(path).filename().string()));
    open_job_.on_progress(0);
    open_job_.start([this, whole = whole_path(path), opening](const Job& job, const LatestJob::Post& post) {
        const std::shared_ptr<const Profile> profile = load_profile(whole, opening.wrappers, job);
        if (!profile) {
            post([this, whole] { list_folder(whole); });
            return;
        }
        Opening resolved = opening;
        resolve_clock_time(resolved.selection, *profile);
        post([this, resolved, opened = OpenSession{whole, profile, contents_of(*profile, job.quiet())}] {
            show_session(opened, resolved);
        });
    });
}

void MainWindow::open_comparison(const Opening& opening) try {
    const std::vector<RunFile> last = runs_in(opening.compared.after, {}).back();
    open(last.size() == 1 ? last.front().path : opening.compared.after.front(), opening);
} catch (const Error& error) {
    open_job_.on_error(error.what());
}

void MainWindow::list_folder(const std::filesystem::path& folder) {
    loading_->hide();
    folder_ = whole_path(folder);
    show_start_page();
}

void MainWindow::show_session(OpenSession opened, const Opening& opening) {
    session_.reset();
    loading_->hide();
    folder_ = opened.path.parent_path();
    setWindowTitle(shown(opened.path.filename().string()) + " – memsample");
    opened.source_map = source_map;
    opened.list_code = make_code_lister(search_paths);
    session_ = std::make_unique<SessionView>(std::move(opened), opening.selection);
    Workspace& workspace = session_->workspace();
    workspace.run = [this](const RunRequest& request) { run_cli(request); };
    if (remembers_) {
        session_->restore_layout();
        remember_as_recent(workspace.session.path);
    }
    dynamic_cast<HeatmapPage&>(session_->page("heatmap")).set_side_by_side(opening.side_by_side);
    dynamic_cast<ReusePage&>(session_->page("reuse")).set_overlay(opening.overlay);
    if (!opening.compared.before.empty()) {
        session_->comparison().set_sides(opening.compared);
    }
    session_->show_view(opening.view.isEmpty() ? first_view_of(workspace.profile()->tables()) : opening.view);
    session_->resize(stack_->size());
    stack_->setCurrentIndex(stack_->addWidget(session_.get()));
    for (QAction* const action : session_actions_) {
        action->setEnabled(true);
    }
}

void MainWindow::run_cli(RunRequest request) {
    // An imported session's command is perf's own.
    const bool has_command = session_ && !session_->workspace().profile()->tables().run.imported;
    const Run run = has_command ? session_->workspace().profile()->tables().run : Run{};
    std::error_code ignored;
    if (request.task == RunRequest::Task::experiment && has_command &&
        std::filesystem::is_regular_file(session_->workspace().session.path, ignored)) {
        request.options.insert(request.options.end(), {"--from", session_->workspace().session.path.string()});
    }
    const std::filesystem::path folder =
        std::filesystem::is_directory(run.directory, ignored) ? run.directory : folder_.string();
    (new RunDialog(this, {std::move(request), shown(run.command), path_text(folder)},
                   [this](const std::filesystem::path& path) { open(path); }))
        ->show();
}

void MainWindow::contextMenuEvent(QContextMenuEvent* event) {
    QWidget* part = childAt(event->pos());
    while (part != nullptr && !part->inherits("QwtPlot") && !part->inherits("QAbstractItemView")) {
        part = part->parentWidget();
    }
    QWidget* owner = part;
    while (owner != nullptr && dynamic_cast<Page*>(owner) == nullptr) {
        owner = owner->parentWidget();
    }
    auto* const menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (const auto* const rows = dynamic_cast<const TableView*>(part)) {
        rows->fill_menu(*menu);
    }
    if (session_ && part != nullptr && (owner != nullptr || part->inherits("QwtPlot"))) {
        const Page* const page = owner != nullptr ? static_cast<Page*>(owner) : &session_->current_page();
        menu->addAction("Export this…", part, [this, page, part] { choose_export(*page, part); });
    }
    if (menu->isEmpty()) {
        menu->deleteLater();
    } else {
        menu->popup(event->globalPos());
    }
}

void MainWindow::mousePressEvent(QMouseEvent* event) {
    if (session_ && (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton)) {
        session_->workspace().go(event->button() == Qt::BackButton ? -1 : 1);
    }
}

void MainWindow::choose_export(const Page& page, QWidget* part) {
    // A recording that ends meanwhile replaces the session.
    const QPointer<const QWidget> target(part != nullptr ? part : static_cast<const QWidget*>(&page));
    const QString name = path_text(folder_ / session_->workspace().session.path.stem()) + "-" + target->objectName();
    QString filter;
    QString path = QFileDialog::getSaveFileName(this, "Export", name,
                                                "PNG (*.png);;SVG (*.svg);;PDF (*.pdf);;CSV (*.csv)", &filter);
    try {
        if (!path.isEmpty() && target) {
            path += QFileInfo(path).suffix().isEmpty() ? "." + filter.left(3).toLower() : "";
            export_view(exported_view(session_->workspace(), page, part), path);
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
