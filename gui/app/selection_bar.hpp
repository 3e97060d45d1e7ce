#pragma once

#include "models/workspace.hpp"

#include <QComboBox>
#include <QLineEdit>
#include <QToolBar>

namespace memsample {

/// Shows the selection and edits it, with back and forward.
class SelectionBar : public QToolBar {
public:
    explicit SelectionBar(Workspace& workspace);

private:
    QAction* add_step(const char* name, const QString& text, QKeySequence::StandardKey key, int step);
    /// A list whose first entry means all, and whose others hold numbers. `apply` gets the chosen one.
    QComboBox* add_choice(const char* name, const QString& all,
                          const std::function<void(std::optional<std::uint32_t>)>& apply);
    QLineEdit* add_name(const char* name, std::string Selection::*field);
    template <class T> QAction* add_chip(T Selection::*field);
    void add_tasks();
    void add_ranks();
    void add_sources();
    void show_selection();

    Workspace& workspace_;
    QAction* back_;
    QAction* forward_;
    QComboBox* phase_;
    QComboBox* process_ = nullptr;
    QComboBox* thread_ = nullptr;
    QComboBox* rank_ = nullptr; ///< null without ranks
    QComboBox* kind_;
    QComboBox* source_ = nullptr; ///< null if there is only one
    QLineEdit* function_;
    QLineEdit* object_;
    QAction* time_;
    QAction* address_;
    QAction* levels_;
    QAction* lines_;
    QAction* ranks_;
    QAction* user_;
    QAction* cgroup_;
    QAction* command_;
    QAction* clear_;
};

} // namespace memsample
