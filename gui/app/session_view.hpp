#pragma once

#include "app/places.hpp"
#include "pages/diff_page.hpp"

#include <QListWidget>

namespace memsample {

/// All that the window shows of one session: the toolbar, the sidebar, the timeline and the current page.
class SessionView : public QWidget {
public:
    SessionView(OpenSession session, Selection selection);
    ~SessionView() override;

    Workspace& workspace() { return workspace_; }
    /// By its name for `--view`, which must be one.
    Page& page(const QString& name) const;
    /// Brings a view to the front.
    Page& show_view(const QString& name);
    /// The one with the keyboard's focus, or else the last that was asked for.
    Page& current_page() const;
    /// Like `Overview`.
    const QString& current_place() const;
    DiffPage& comparison() const { return dynamic_cast<DiffPage&>(page("diff")); }
    /// Gives the current view all the room, for export.
    void show_alone();

    /// Takes the sizes of panes that the user left, and saves them again at the end.
    void restore_layout();

private:
    QWidget* make_toolbar();
    QWidget* make_sidebar();
    void go_to_place(std::size_t index);
    void follow_view();
    void show_banners();
    void resizeEvent(QResizeEvent* event) override;

    Workspace workspace_;
    Timeline* timeline_;
    std::vector<WindowPlace> places_;
    QStackedWidget* stack_ = new QStackedWidget;
    QListWidget* list_ = new QListWidget;
    std::map<std::size_t, QToolButton*> tools_; ///< by place
    QWidget* sidebar_ = nullptr;
    QLabel* warnings_ = plain_label("warnings");
    QLabel* finding_ = plain_label("finding");
    bool remembers_layout_ = false;
};

} // namespace memsample
