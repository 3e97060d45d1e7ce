#pragma once

#include "dialogs/run_form.hpp"
#include "models/qt_text.hpp"

#include <QDialog>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>

namespace memsample {

/// Shows the command line that a form comes to, runs it when the user says so, and opens the result.
class RunDialog : public QDialog {
public:
    /// `open` gets the session that the run has made.
    RunDialog(QWidget* parent, const RunDefaults& defaults, std::function<void(const std::filesystem::path&)> open);
    ~RunDialog() override;

    /// While something runs, closing stops it instead.
    void reject() override;

private:
    void connect_process();
    void show_command_line();
    void start();
    void stop();
    void on_finished(bool has_succeeded);

    std::function<void(const std::filesystem::path&)> open_;
    RunForm* form_;
    QLabel* command_line_ = plain_label("command line");
    QPlainTextEdit* log_ = new QPlainTextEdit;
    QLabel* state_ = bold_label("state");
    QPushButton* start_;
    QPushButton* stop_;
    QProcess process_;
    std::filesystem::path result_;
    std::uint64_t old_result_time_ = 0;
    bool is_stopping_ = false;
};

} // namespace memsample
