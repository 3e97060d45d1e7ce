#pragma once

#include "pages/page.hpp"

namespace memsample {

/// What is exported, and the words that go with its picture.
struct Exported {
    std::vector<QWidget*> parts;  ///< from the top down
    std::function<Table()> table; ///< empty if it has none
    QString title;
    QString subtitle;
    QStringList notes;
};

/// A page, under its own title and its session's name. With a `part`, only that plot or table of it.
Exported exported_view(const Workspace& workspace, const Page& page, QWidget* part = nullptr);

/// Throws unless the file's name ends in .png, .svg, .pdf or .csv.
void check_export_name(const QString& path);

/// Writes the picture, or for CSV the table. SVG and PDF are drawn as vectors.
void export_view(const Exported& exported, const QString& path);

} // namespace memsample
