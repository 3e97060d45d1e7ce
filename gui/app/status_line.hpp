#pragma once

#include "models/workspace.hpp"
#include "widgets/small_widgets.hpp"

#include <QProgressBar>
#include <QTimer>

namespace memsample {

/// What the pointer is over, and the work that is under way, with its Cancel.
class StatusLine : public QWidget {
public:
    explicit StatusLine(Workspace& workspace);

private:
    void show_tasks();

    TaskBoard& tasks_;
    LineLabel* hint_ = new LineLabel("hint");
    QWidget* work_ = new QWidget;
    LineLabel* label_ = new LineLabel("work");
    QProgressBar* progress_ = new QProgressBar;
    QTimer delay_;
};

} // namespace memsample
