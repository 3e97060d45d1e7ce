#include "app/status_line.hpp"

#include <QBoxLayout>

namespace memsample {

StatusLine::StatusLine(Workspace& workspace) : tasks_(workspace.tasks) {
    auto* const cancel = new QToolButton;
    cancel->setObjectName("cancel work");
    cancel->setText("Cancel");
    cancel->setShortcut(QKeySequence::Cancel);
    connect(cancel, &QToolButton::clicked, this, [this] { tasks_.cancel_all(); });
    progress_->setFixedSize(24 * fontMetrics().averageCharWidth(), fontMetrics().height() + 2);
    auto* const work_row = new QHBoxLayout(work_);
    work_row->setContentsMargins({});
    work_row->addWidget(label_);
    work_row->addWidget(progress_);
    work_row->addWidget(cancel);
    auto* const row = new QHBoxLayout(this);
    row->setContentsMargins(8, 0, 6, 0);
    hint_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row->addWidget(hint_, 1);
    row->addWidget(work_);
    setFixedHeight(cancel->sizeHint().height() + 2);
    work_->hide();

    // Most work is over before a bar could be read.
    delay_.setSingleShot(true);
    delay_.setInterval(150);
    delay_.callOnTimeout(work_, [this] { work_->show(); });
    tasks_.on_change = [this] { show_tasks(); };
    workspace.show_hint = [this](const QString& text) { hint_->setText(text); };
    workspace.on_step.add([this] { hint_->clear(); });
    workspace.on_view.add([this] { hint_->clear(); });
    show_tasks();
}

void StatusLine::show_tasks() {
    const std::vector<TaskBoard::Entry>& entries = tasks_.entries();
    if (entries.empty()) {
        delay_.stop();
        work_->hide();
        return;
    }
    label_->setText(entries.back().label +
                    (entries.size() > 1 ? QString(", and %1 more").arg(entries.size() - 1) : ""));
    progress_->setValue(static_cast<int>(100 * entries.back().fraction));
    if (work_->isHidden() && !delay_.isActive()) {
        delay_.start();
    }
}

} // namespace memsample
