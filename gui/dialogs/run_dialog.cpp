#include "dialogs/run_dialog.hpp"

#include "models/session_files.hpp"

#include <QDateTime>
#include <QDialogButtonBox>
#include <QDir>
#include <QFontDatabase>
#include <QFormLayout>

#include <unistd.h>

#include <csignal>

namespace memsample {

RunDialog::RunDialog(QWidget* parent, Task task, const QString& command, const QString& folder,
                     std::function<void(const std::filesystem::path&)> open)
    : QDialog(parent), task_(task), open_(std::move(open)), command_(new QLineEdit(command)),
      folder_(new QLineEdit(folder)) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(task == Task::record ? "Record" : "Measure the overhead");
    command_->setObjectName("command");
    folder_->setObjectName("folder");
    log_->setObjectName("log");
    start_->setObjectName("run");
    stop_->setObjectName("stop");
    options_->setObjectName("options");
    command_->setPlaceholderText("./app --size 1000");
    options_->setPlaceholderText(task == Task::record ? "-D 2s --duration 10s" : "--runs 9 --against 'perf record'");
    output_->setText((task == Task::record ? "recording-" : "overhead-") +
                     QDateTime::currentDateTime().toString("yyyyMMdd-HHmmss") + ".msample");
    source_->addItems({"auto", "pebs", "ibs", "timer", "faults"});
    exact_->setObjectName("exact");
    exact_->addItem("None: samples alone");
    exact_->addItem("In bursts: measured reuse, at a few percent", "--reuse");
    exact_->addItem("All: a full trace, many times slower", "--trace");
    log_->setReadOnly(true);
    log_->setMaximumBlockCount(5000);
    log_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    stop_->setEnabled(false);
    auto* const buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    buttons->addButton(start_, QDialogButtonBox::ActionRole);
    buttons->addButton(stop_, QDialogButtonBox::ActionRole);
    start_->setDefault(true);

    auto* const form = new QFormLayout(this);
    form->addRow("Command", command_);
    form->addRow("In folder", folder_);
    form->addRow("Source", source_);
    form->addRow("Exact accesses", exact_);
    form->setRowVisible(exact_, task == Task::record);
    form->addRow("", call_chains_);
    form->setRowVisible(source_, task == Task::record);
    form->setRowVisible(call_chains_, task == Task::record);
    form->addRow("More options", options_);
    form->addRow("Save as", output_);
    form->addRow("Will run", command_line_);
    form->addRow(log_);
    form->addRow(buttons);
    resize(760, 480);

    for (QLineEdit* const edit : {command_, options_, output_}) {
        connect(edit, &QLineEdit::textChanged, this, [this] { show_command_line(); });
    }
    for (QComboBox* const choice : {source_, exact_}) {
        connect(choice, &QComboBox::currentIndexChanged, this, [this] { show_command_line(); });
    }
    connect(call_chains_, &QCheckBox::toggled, this, [this] { show_command_line(); });
    connect(buttons, &QDialogButtonBox::rejected, this, &RunDialog::reject);
    connect(start_, &QPushButton::clicked, this, [this] { start(); });
    connect(stop_, &QPushButton::clicked, this, [this] { stop(); });
    process_.setProcessChannelMode(QProcess::MergedChannels);
    process_.setStandardInputFile(QProcess::nullDevice());
    // In a group of its own, Stop can reach all that it starts, as Ctrl-C would.
    process_.setChildProcessModifier([] { ::setpgid(0, 0); });
    connect(&process_, &QProcess::readyRead, this, [this] {
        log_->moveCursor(QTextCursor::End);
        log_->insertPlainText(QString::fromUtf8(process_.readAll().right(64 * 1024)));
    });
    connect(&process_, &QProcess::finished, this, [this] { on_finished(); });
    connect(&process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) {
            log_->appendPlainText("Cannot start " + cli_program() + " in " + folder_->text() + ": " +
                                  process_.errorString());
            on_finished();
        }
    });
    show_command_line();
}

RunDialog::~RunDialog() {
    process_.disconnect();
    is_stopping_ = true;
    stop();
}

std::vector<std::string> RunDialog::arguments() const {
    std::vector<std::string> words{task_ == Task::record ? "record" : "overhead", "-o",
                                   QString(output_->text()).replace("%", "%%").toStdString()};
    const auto append = [&](const std::vector<std::string>& more) {
        words.insert(words.end(), more.begin(), more.end());
    };
    if (source_->currentIndex() > 0) {
        append({"--source", source_->currentText().toStdString()});
    }
    if (exact_->currentIndex() > 0) {
        append({exact_->currentData().toString().toStdString()});
    }
    if (call_chains_->isChecked()) {
        append({"-g"});
    }
    append(split_command(options_->text().toStdString()));
    append({"--"});
    append(split_command(command_->text().toStdString()));
    return words;
}

void RunDialog::show_command_line() {
    try {
        command_line_->setText(shown("memsample " + shell_command(arguments())));
        start_->setEnabled(!command_->text().trimmed().isEmpty() && process_.state() == QProcess::NotRunning);
    } catch (const Error& error) {
        command_line_->setText(shown(error.what()));
        start_->setEnabled(false);
    }
}

void RunDialog::start() {
    QStringList words;
    std::ranges::transform(arguments(), std::back_inserter(words), QString::fromStdString);
    result_ = to_path(QDir(folder_->text()).absoluteFilePath(output_->text()));
    old_result_time_ = File::try_open(result_).change_time();
    is_stopping_ = false;
    log_->clear();
    start_->setEnabled(false);
    stop_->setEnabled(true);
    process_.setWorkingDirectory(folder_->text());
    process_.start(cli_program(), words);
}

void RunDialog::stop() {
    if (const auto group = static_cast<pid_t>(process_.processId()); group > 0) {
        ::kill(-group, std::exchange(is_stopping_, true) ? SIGKILL : SIGTERM);
        stop_->setText("Kill");
    }
}

void RunDialog::on_finished() {
    stop_->setText("Stop");
    stop_->setEnabled(false);
    show_command_line();
    if (const File file = File::try_open(result_); file && file.change_time() != old_result_time_) {
        open_(result_);
        // After a failure, its messages should stay in sight.
        if (is_stopping_ || process_.exitCode() == 0) {
            accept();
        }
    }
}

void RunDialog::reject() {
    process_.state() == QProcess::NotRunning ? QDialog::reject() : stop();
}

} // namespace memsample
