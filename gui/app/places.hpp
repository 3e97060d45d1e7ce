#pragma once

#include "app/pane.hpp"
#include "plots/timeline.hpp"

#include <QSplitter>

namespace memsample {

/// One of the window's pages, as the sidebar or the toolbar offers it: one pane, or two above each other.
struct WindowPlace {
    QString name;
    QString tip;
    bool is_tool = false; ///< It is on the toolbar, and has no timeline.
    bool has_data = true;
    std::vector<Pane*> panes;
    QSplitter* splitter = nullptr; ///< that holds them
};

/// Makes every view, and deals them out to their places.
std::vector<WindowPlace> make_places(Workspace& workspace, Timeline& timeline);

/// The view that `--view` means by a name. Throws, listing the names, if there is none.
QString window_view_named(const QString& name);

} // namespace memsample
