#include "pages/page.hpp"

namespace memsample {

Page::Page(Workspace& workspace, const char* name)
    : workspace_(workspace),
      preview_(plain_label(
          "preview",
          "Preview: each column shows a part of its time, drawn at random. Figures come with the whole picture.")) {
    setObjectName(name);
    setAutoFillBackground(true);
    preview_->hide();
    progress_->setFixedHeight(3);
    progress_->setTextVisible(false);
    progress_->setStyleSheet("QProgressBar { border: none; background: transparent } QProgressBar::chunk { background: "
                             "palette(highlight) }");
    auto* const layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 0, 6, 6);
    layout->addWidget(progress_);
    layout->addWidget(preview_);
    layout->addLayout(contents_, 1);
    layout->addWidget(notes_);
    job_.on_progress = [this](double fraction) {
        is_working_ = fraction < 1;
        progress_->setValue(is_working_ ? static_cast<int>(100 * fraction) : 0);
    };
    job_.on_error = [this](const std::string& message) {
        setProperty("error", shown(message));
        notes_->setEnabled(true);
        set_notes({"This view could not follow the selection: " + message});
    };
    workspace.on_selection.emplace_back([this] { invalidate(); });
}

void Page::invalidate() {
    is_stale_ = !isVisible();
    is_working_ = !is_stale_;
    setProperty("error", {});
    is_stale_ ? job_.cancel() : refresh();
}

void Page::showEvent(QShowEvent* /*event*/) {
    if (is_stale_) {
        invalidate();
    }
}

void Page::hideEvent(QHideEvent* /*event*/) {
    // The page that takes its place should have the processor.
    if (is_working_) {
        job_.cancel();
        is_stale_ = true;
    }
}

void Page::set_notes(const std::vector<std::string>& notes) {
    QStringList lines;
    for (const std::string& note : workspace_.profile()->session().warnings()) {
        lines.push_back(shown(note));
    }
    for (const std::string& note : notes) {
        lines.push_back(shown(note));
    }
    notes_->setText(lines.join(' '));
}

} // namespace memsample
