#pragma once

#include "models/workspace.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>

namespace memsample {

/// The boxes that edit the selection. One that would have a single choice is left out.
class SelectionPanel : public QWidget {
public:
    explicit SelectionPanel(Workspace& workspace);

private:
    /// A list whose first entry means all, and whose others hold numbers. `apply` gets the chosen one.
    QComboBox* add_choice(const char* name, const QString& all,
                          const std::function<void(std::optional<std::uint32_t>)>& apply);
    QLineEdit* add_name(const char* name, std::string Selection::*field);
    void list_tasks();
    void list_phases();
    void show_selection();

    Workspace& workspace_;
    QVBoxLayout* layout_ = new QVBoxLayout(this);
    QComboBox* phase_;
    QComboBox* rank_;
    QComboBox* process_;
    QComboBox* thread_;
    QComboBox* kind_;
    QComboBox* source_;
    QLineEdit* function_;
    QLineEdit* object_;
};

} // namespace memsample
