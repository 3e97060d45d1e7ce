#include "app/pane.hpp"

namespace memsample {

Pane::Pane(Workspace& workspace, std::vector<Page*> pages, Qt::Edge edge) : pages_(std::move(pages)) {
    // The usual tabs differ only by a shade, which a dark palette all but loses.
    tabs_->setStyleSheet("QTabBar::tab { padding: 4px 10px; border: none; border-bottom: 3px solid transparent }"
                         "QTabBar::tab:hover { border-bottom-color: gray }"
                         "QTabBar::tab:selected { border-bottom-color: #2a8fd4 }");
    tabs_->setDrawBase(false);
    tabs_->setExpanding(false);
    // With arrows, tabs could scroll out of sight.
    tabs_->setUsesScrollButtons(false);
    auto* const row = new QHBoxLayout;
    row->setContentsMargins(6, 2, 6, 0);
    row->addWidget(tabs_, 0, Qt::AlignBottom);
    for (Page* const page : pages_) {
        tabs_->addTab(page->title());
        row->addWidget(page->control_row(), 1);
        page->control_row()->setVisible(page == pages_.front());
        stack_->addWidget(page);
    }
    tabs_->setVisible(pages_.size() > 1);
    if (pages_.size() == 1 && edge == Qt::TopEdge) {
        QLabel* const title = bold_label("pane title", pages_.front()->title());
        title->setWordWrap(false);
        title->setMinimumHeight(tabs_->sizeHint().height());
        row->insertWidget(0, title);
    }
    auto* const layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    // The needs of a view that is not in front must not make the window grow.
    stack_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    stack_->setMinimumHeight(6 * fontMetrics().height());
    layout->addWidget(stack_, 1);
    layout->insertLayout(edge == Qt::TopEdge ? 0 : 1, row);
    connect(tabs_, &QTabBar::currentChanged, this, [this, &workspace](int index) {
        workspace.set_view(pages_.at(static_cast<std::size_t>(index))->objectName());
    });
}

int Pane::index_of(const Page& page) const {
    return static_cast<int>(std::ranges::find(pages_, &page) - pages_.begin());
}

void Pane::show_page(const Page& page) {
    const QSignalBlocker quiet(tabs_);
    if (!tabs_->isTabVisible(index_of(page))) {
        tabs_->setTabVisible(index_of(page), true);
        tabs_->updateGeometry();
    }
    tabs_->setCurrentIndex(index_of(page));
    for (const Page* const other : pages_) {
        other->control_row()->setVisible(other == &page);
    }
    stack_->setCurrentIndex(index_of(page));
}

void Pane::hide_tab(const Page& page) {
    const QSignalBlocker quiet(tabs_);
    tabs_->setTabVisible(index_of(page), false);
    tabs_->updateGeometry();
    if (&page == &current() && tabs_->currentIndex() >= 0 && tabs_->isTabVisible(tabs_->currentIndex())) {
        show_page(*pages_.at(static_cast<std::size_t>(tabs_->currentIndex())));
    }
}

} // namespace memsample
