#pragma once

#include "models/qt_text.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>

namespace memsample {

/// Shows a command line of `memsample record` or `memsample overhead`, and runs it when the user says so.
/// No shell is involved, so a command taken from a recording stays a list of words.
class RunDialog : public QDialog {
public:
    enum class Task : std::uint8_t { record, overhead };

    /// `open` gets the session that the run has made.
    RunDialog(QWidget* parent, Task task, const QString& command, const QString& folder,
              std::function<void(const std::filesystem::path&)> open);
    ~RunDialog() override;

    /// While something runs, closing stops it instead.
    void reject() override;

private:
    /// Throws if the command can't be split into words.
    std::vector<std::string> arguments() const;
    void show_command_line();
    void start();
    void stop();
    void on_finished();

    Task task_;
    std::function<void(const std::filesystem::path&)> open_;
    QLineEdit* command_;
    QLineEdit* folder_;
    QLineEdit* output_ = new QLineEdit;
    QComboBox* source_ = new QComboBox;
    QComboBox* exact_ = new QComboBox;
    QCheckBox* call_chains_ = new QCheckBox("Call chains");
    QLineEdit* options_ = new QLineEdit;
    QLabel* command_line_ = plain_label("command line");
    QPlainTextEdit* log_ = new QPlainTextEdit;
    QPushButton* start_ = new QPushButton("Run");
    QPushButton* stop_ = new QPushButton("Stop");
    QProcess process_;
    std::filesystem::path result_;
    std::uint64_t old_result_time_ = 0;
    bool is_stopping_ = false;
};

} // namespace memsample
