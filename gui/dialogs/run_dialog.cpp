#include "dialogs/run_dialog.hpp"

#include "models/session_files.hpp"
#include "widgets/small_widgets.hpp"

#include <QDir>

#include <unistd.h>

#include <csignal>

namespace memsample {
namespace {

constexpr int status_of_no_such_command = 127;

/// A command that could not be started leaves a file too, which must not take the place of the open session.
bool holds_samples_of_a_run(const std::filesystem::path& path) try {
    return Session(File::open(path), path.string()).sample_count() > 0;
} catch (const Error&) {
    return false;
}

} // namespace

RunDialog::RunDialog(QWidget* parent, const RunDefaults& defaults,
                     std::function<void(const std::filesystem::path&)> open)
    : QDialog(parent), open_(std::move(open)), form_(new RunForm(defaults)),
      start_(make_button("run", "Run", [this] { start(); })), stop_(make_button("stop", "Stop", [this] { stop(); })) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(std::array{"Record", "Measure the overhead", "Try a change"}.at(
        static_cast<std::size_t>(defaults.request.task)));
    command_line_->setFont(code_font());
    log_->setObjectName("log");
    log_->setReadOnly(true);
    log_->setMaximumBlockCount(5000);
    log_->setFont(code_font());
    log_->setPlaceholderText("The output appears here.");
    stop_->setEnabled(false);
    start_->setDefault(true);

    auto* const buttons = new QHBoxLayout;
    buttons->addWidget(state_, 1);
    buttons->addWidget(start_);
    buttons->addWidget(stop_);
    buttons->addWidget(make_button("close", "Close", [this] { reject(); }));
    auto* const layout = new QVBoxLayout(this);
    layout->addWidget(form_);
    layout->addWidget(command_line_);
    layout->addWidget(log_, 1);
    layout->addLayout(buttons);
    resize(780, 520);
    form_->setFocus();

    form_->on_change = [this] { show_command_line(); };
    connect_process();
    show_command_line();
}

RunDialog::~RunDialog() {
    process_.disconnect();
    is_stopping_ = true;
    stop();
}

void RunDialog::connect_process() {
    process_.setProcessChannelMode(QProcess::MergedChannels);
    process_.setStandardInputFile(QProcess::nullDevice());
    // In a group of its own, Stop can reach all that it starts, as Ctrl-C would.
    process_.setChildProcessModifier([] { ::setpgid(0, 0); });
    connect(&process_, &QProcess::readyRead, this, [this] {
        log_->moveCursor(QTextCursor::End);
        log_->insertPlainText(QString::fromUtf8(process_.readAll().right(64 * 1024)));
    });
    connect(&process_, &QProcess::finished, this, [this](int status, QProcess::ExitStatus ending) {
        on_finished(status == 0 && ending == QProcess::NormalExit);
    });
    connect(&process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) {
            log_->appendPlainText("Cannot start " + cli_program() + ": " + process_.errorString());
            on_finished(false);
        }
    });
}

void RunDialog::show_command_line() {
    try {
        std::string settings;
        for (const std::string& setting : form_->environment()) {
            settings +=
                setting.substr(0, setting.find('=') + 1) + shell_quote(setting.substr(setting.find('=') + 1)) + " ";
        }
        result_ = form_->output();
        command_line_->setText(shown(settings + "memsample " + shell_command(form_->arguments())));
        start_->setEnabled(process_.state() == QProcess::NotRunning);
    } catch (const Error& error) {
        command_line_->setText(shown(error.what()));
        start_->setEnabled(false);
    }
}

void RunDialog::start() try {
    QStringList words;
    std::ranges::transform(form_->arguments(), std::back_inserter(words), QString::fromStdString);
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const std::string& setting : form_->environment()) {
        const QString text = QString::fromStdString(setting);
        environment.insert(text.section('=', 0, 0), text.section('=', 1));
    }
    process_.setProcessEnvironment(environment);
    process_.setWorkingDirectory(form_->folder());
    old_result_time_ = File::try_open(result_).change_time();
    is_stopping_ = false;
    log_->clear();
    state_->setText("Running…");
    form_->setEnabled(false);
    start_->setEnabled(false);
    stop_->setEnabled(true);
    // Otherwise the focus would move on to Close, and a stray key would stop the run.
    log_->setFocus();
    process_.start(cli_program(), words);
} catch (const Error& error) {
    state_->setText(shown(error.what()));
}

void RunDialog::stop() {
    if (const auto group = static_cast<pid_t>(process_.processId()); group > 0) {
        ::kill(-group, std::exchange(is_stopping_, true) ? SIGKILL : SIGTERM);
        stop_->setText("Kill");
    }
}

void RunDialog::on_finished(bool has_succeeded) {
    stop_->setText("Stop");
    stop_->setEnabled(false);
    form_->setEnabled(true);
    form_->setFocus();
    show_command_line();
    const File file = File::try_open(result_);
    const bool is_new = file && file.change_time() != old_result_time_;
    if (is_new && (has_succeeded || is_stopping_)) {
        open_(result_);
        accept();
    } else if (is_new && holds_samples_of_a_run(result_)) {
        // After a failure, its messages should stay in sight.
        state_->setText(QString("It ended with status %1. Its recording is open.").arg(process_.exitCode()));
        open_(result_);
    } else {
        state_->setText("Nothing was recorded. The output says why.");
        if (is_new && old_result_time_ == 0 && process_.exitCode() == status_of_no_such_command) {
            // It holds nothing, and the next try would leave it behind as an old file.
            QFile::remove(path_text(result_));
        }
    }
}

void RunDialog::reject() {
    if (process_.state() == QProcess::NotRunning) {
        QDialog::reject();
    } else {
        stop();
    }
}

} // namespace memsample
