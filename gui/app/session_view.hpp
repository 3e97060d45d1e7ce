#pragma once

#include "pages/diff_page.hpp"
#include "pages/table_page.hpp"

#include <QSplitter>
#include <QTabWidget>

namespace memsample {

/// All that the window shows of one session: the selection, the timeline, the views and the source.
class SessionView : public QWidget {
public:
    SessionView(std::shared_ptr<const Profile> profile, Selection selection, SourceMap source_map,
                const std::function<void()>& measure_overhead);

    ~SessionView() override;

    Workspace& workspace() { return workspace_; }
    /// Brings a view to the front, by its name for `--view`.
    Page& show_view(const QString& name);
    Page& current_page() const;
    /// Adds the diff view.
    void compare(DiffSides sides);
    /// Gives one view the whole width, and no controls, for export.
    void show_alone(Page& page);

    /// Takes the layout that the user left, and saves it again at the end.
    void restore_layout();

private:
    void add_tab(Page* page);
    /// Of the tab that shows this view, or -1.
    int index_of(const QString& name) const;

    Workspace workspace_;
    QSplitter* splitter_ = new QSplitter;
    QTabWidget* tabs_ = new QTabWidget;
    SourcePane* source_;
    DiffPage* diff_;
    bool remembers_layout_ = false;
};

} // namespace memsample
