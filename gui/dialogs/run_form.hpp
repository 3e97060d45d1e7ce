#pragma once

#include "models/session_contents.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QRadioButton>

namespace memsample {

/// What a form starts with.
struct RunDefaults {
    RunRequest request;
    QString command;
    QString folder;
};

/// The fields of a run of `memsample record`, `overhead` or `try`. No shell is involved, so a command that is taken
/// from a recording stays a list of words.
class RunForm : public QWidget {
public:
    explicit RunForm(const RunDefaults& defaults);

    // These throw, with what the user must mend.
    std::vector<std::string> arguments() const;
    /// As `NAME=VALUE`.
    std::vector<std::string> environment() const;
    QString folder() const;

    std::filesystem::path output() const;

    std::function<void()> on_change = [] {};

private:
    void add_target_rows();
    void add_recording_rows(const RunRequest& request);
    void add_row(const QString& label, QLineEdit* edit, const QString& button = {}, std::function<void()> action = {});
    void browse_for_program();
    void show_target();
    bool attaches() const { return task_ == RunRequest::Task::record && attach_->isChecked(); }
    std::vector<std::string> recording_options() const;

    RunRequest::Task task_;
    QFormLayout* form_ = new QFormLayout(this);
    QRadioButton* attach_ = nullptr;
    QLineEdit* command_ = new QLineEdit(this);
    QLineEdit* process_ = new QLineEdit(this);
    QLineEdit* folder_ = new QLineEdit(this);
    QLineEdit* environment_ = new QLineEdit(this);
    QComboBox* source_ = new QComboBox(this);
    QComboBox* exactness_ = new QComboBox(this);
    QCheckBox* call_chains_ = new QCheckBox("Call chains, for the trees and the flame graph", this);
    QLineEdit* options_ = new QLineEdit(this);
    QLineEdit* output_ = new QLineEdit(this);
};

} // namespace memsample
