#include "dialogs/run_form.hpp"

#include "dialogs/process_picker.hpp"
#include "models/qt_text.hpp"
#include "widgets/small_widgets.hpp"

#include <QDateTime>
#include <QDir>
#include <QFileDialog>

namespace memsample {
namespace {

struct TaskWords {
    const char* command;
    const char* file_stem;
    const char* example_options;
};

const TaskWords& words_of_task(RunRequest::Task task) {
    static constexpr std::array words{TaskWords{"record", "recording", "--delay 2s --duration 10s"},
                                      TaskWords{"overhead", "overhead", "--runs 9 --against 'perf record'"},
                                      TaskWords{"try", "try", "--change huge-pages --runs 20"}};
    return words.at(static_cast<std::size_t>(task));
}

/// People type it, and no shell is there to expand it.
QString with_home(const QString& path) {
    return path == "~" || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

} // namespace

RunForm::RunForm(const RunDefaults& defaults) : task_(defaults.request.task) {
    form_->setContentsMargins({});
    for (const auto& [edit, name] :
         {std::pair(command_, "command"), std::pair(process_, "process"), std::pair(folder_, "folder"),
          std::pair(environment_, "environment"), std::pair(options_, "options"), std::pair(output_, "output")}) {
        edit->setObjectName(name);
        connect(edit, &QLineEdit::textChanged, this, [this] { on_change(); });
    }
    command_->setText(defaults.command);
    command_->setPlaceholderText("such as ./app --size 1000");
    process_->setPlaceholderText("Its id, or several with commas");
    folder_->setText(defaults.folder);
    environment_->setPlaceholderText("such as OMP_NUM_THREADS=4 LANG=C");
    options_->setText(QString::fromStdString(shell_command(defaults.request.options)));
    options_->setPlaceholderText(QString("such as ") + words_of_task(task_).example_options);
    output_->setText(words_of_task(task_).file_stem + QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss") +
                     ".msample");

    add_target_rows();
    add_recording_rows(defaults.request);
    add_row("More options", options_);
    add_row("Save as", output_);
    show_target();
    setFocusProxy(command_);
}

void RunForm::add_row(const QString& label, QLineEdit* edit, const QString& button, std::function<void()> action) {
    auto* const row = new QWidget;
    auto* const layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    layout->addWidget(edit, 1);
    if (!button.isEmpty()) {
        layout->addWidget(make_button(qPrintable("choose " + edit->objectName()), button, std::move(action)));
    }
    form_->addRow(label, row);
}

void RunForm::add_target_rows() {
    auto* const launch = new QRadioButton("Start a command");
    attach_ = new QRadioButton("Attach to a running process");
    attach_->setObjectName("attach");
    launch->setChecked(true);
    connect(attach_, &QRadioButton::toggled, this, [this] { show_target(); });
    auto* const choice = new QHBoxLayout;
    choice->addWidget(launch);
    choice->addWidget(attach_, 1);
    form_->addRow("", choice);
    form_->setRowVisible(choice, task_ == RunRequest::Task::record);

    add_row("Command", command_, "Browse…", [this] { browse_for_program(); });
    add_row("Process", process_, "Pick…", [this] {
        (new ProcessPicker(this, "/proc", [this](std::uint32_t pid) {
            process_->setText(QString::number(pid));
        }))->open();
    });
    add_row("Working folder", folder_, "Browse…", [this] {
        if (const QString chosen = QFileDialog::getExistingDirectory(this, "Working folder", folder_->text());
            !chosen.isEmpty()) {
            folder_->setText(chosen);
        }
    });
    add_row("Environment", environment_);
}

void RunForm::add_recording_rows(const RunRequest& request) {
    source_->addItem("The best that works");
    for (const auto& [text, name] : {std::pair("Intel PEBS", "pebs"), std::pair("AMD IBS", "ibs"),
                                     std::pair("Timer", "timer"), std::pair("Page faults", "faults")}) {
        source_->addItem(text, name);
    }
    exactness_->setObjectName("exact");
    exactness_->addItem("None: samples alone");
    exactness_->addItem("In bursts: close-ups and measured reuse, at a few percent", "--reuse");
    exactness_->addItem("All: a full trace, many times slower", "--trace");
    exactness_->setCurrentIndex(static_cast<int>(request.exactness));
    call_chains_->setChecked(request.call_chains);
    for (QComboBox* const choice : {source_, exactness_}) {
        connect(choice, &QComboBox::currentIndexChanged, this, [this] { on_change(); });
    }
    connect(call_chains_, &QCheckBox::toggled, this, [this] { on_change(); });
    form_->addRow("Source", source_);
    form_->addRow("Exact accesses", exactness_);
    form_->addRow("", call_chains_);
    for (QWidget* const field : std::initializer_list<QWidget*>{source_, call_chains_}) {
        form_->setRowVisible(field, task_ == RunRequest::Task::record);
    }
}

/// A process that runs already has its environment, and takes no agent.
void RunForm::show_target() {
    form_->setRowVisible(command_->parentWidget(), !attaches());
    form_->setRowVisible(environment_->parentWidget(), !attaches());
    form_->setRowVisible(process_->parentWidget(), attaches());
    form_->setRowVisible(exactness_, task_ == RunRequest::Task::record && !attaches());
    on_change();
}

/// The arguments that were typed stay.
void RunForm::browse_for_program() {
    const QString program = QFileDialog::getOpenFileName(this, "The program to run", folder_->text());
    if (program.isEmpty()) {
        return;
    }
    std::vector<std::string> words;
    try {
        words = split_command(command_->text().toStdString());
    } catch (const Error&) {
        words.clear();
    }
    words.resize(std::max<std::size_t>(words.size(), 1));
    words.front() = program.toStdString();
    command_->setText(QString::fromStdString(shell_command(words)));
}

std::vector<std::string> RunForm::recording_options() const {
    std::vector<std::string> words;
    if (source_->currentIndex() > 0) {
        words = {"--source", source_->currentData().toString().toStdString()};
    }
    if (exactness_->currentIndex() > 0 && !attaches()) {
        words.push_back(exactness_->currentData().toString().toStdString());
    }
    if (call_chains_->isChecked()) {
        words.emplace_back("-g");
    }
    return words;
}

std::vector<std::string> RunForm::arguments() const {
    if (output_->text().trimmed().isEmpty()) {
        throw Error("Name a file to save as.");
    }
    std::vector<std::string> words{words_of_task(task_).command, "-o",
                                   with_home(output_->text().trimmed()).replace("%", "%%").toStdString()};
    std::ranges::move(recording_options(), std::back_inserter(words));
    std::ranges::move(split_command(options_->text().toStdString()), std::back_inserter(words));
    const QString target = (attaches() ? process_ : command_)->text().trimmed();
    if (target.isEmpty()) {
        throw Error("{}", attaches() ? "Pick a process." : "Name a command.");
    }
    if (attaches()) {
        words.insert(words.end(), {"-p", QString(target).remove(' ').toStdString()});
    } else {
        words.emplace_back("--");
        std::ranges::move(split_command(with_home(target).toStdString()), std::back_inserter(words));
    }
    return words;
}

std::vector<std::string> RunForm::environment() const {
    std::vector<std::string> settings = split_command(attaches() ? "" : environment_->text().toStdString());
    for (const std::string& setting : settings) {
        if (setting.find('=') == std::string::npos || setting.starts_with('=')) {
            throw Error("'{}' is not NAME=VALUE. Put quotes around a value with spaces.", setting);
        }
    }
    return settings;
}

QString RunForm::folder() const {
    const QDir folder(with_home(folder_->text().trimmed()));
    if (!folder.exists()) {
        throw Error("There is no folder {}.", folder.path().toStdString());
    }
    return folder.absolutePath();
}

std::filesystem::path RunForm::output() const {
    return to_path(QDir(folder()).absoluteFilePath(with_home(output_->text().trimmed())));
}

} // namespace memsample
