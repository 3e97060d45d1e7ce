#pragma once

#include "models/workspace.hpp"
#include "widgets/small_widgets.hpp"

#include <QBoxLayout>

namespace memsample {

/// Back and Forward, a chip for each condition of the selection, and Clear. The chips shrink, and the buttons never do.
class SelectionBar : public QWidget {
public:
    explicit SelectionBar(Workspace& workspace);

private:
    QToolButton* add_button(const char* name, const QString& text, const QKeySequence& key,
                            std::function<void()> action);
    void show_selection();

    Workspace& workspace_;
    QHBoxLayout* layout_ = new QHBoxLayout(this);
    QToolButton* back_;
    QToolButton* forward_;
    QToolButton* clear_;
    QHBoxLayout* chips_ = new QHBoxLayout;
    LineLabel* command_ = new LineLabel("command");
    std::optional<Selection> shown_;
};

} // namespace memsample
