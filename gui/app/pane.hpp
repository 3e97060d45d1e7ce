#pragma once

#include "pages/page.hpp"

#include <QStackedWidget>
#include <QTabBar>

namespace memsample {

/// Views that take turns in one place, with their tabs and the current one's controls in a single row.
class Pane : public QWidget {
public:
    /// The row lies at this edge. At the bottom it has no tabs, so that suits only a single view.
    Pane(Workspace& workspace, std::vector<Page*> pages, Qt::Edge edge = Qt::TopEdge);

    const std::vector<Page*>& pages() const { return pages_; }
    Page& current() const { return *pages_.at(static_cast<std::size_t>(stack_->currentIndex())); }
    /// Its tab appears, if it was hidden.
    void show_page(const Page& page);
    void hide_tab(const Page& page);

private:
    int index_of(const Page& page) const;

    std::vector<Page*> pages_;
    QTabBar* tabs_ = new QTabBar;
    QStackedWidget* stack_ = new QStackedWidget;
};

} // namespace memsample
