#pragma once

#include <QWidget>

namespace memsample {

/// Throws unless the file's name ends in .png, .svg, .pdf or .csv.
void check_export_name(const QString& path);

/// Writes a picture of `widget`, or for CSV its table. In SVG and PDF, plots are drawn as vectors.
void export_view(QWidget& widget, const QString& path);

} // namespace memsample
