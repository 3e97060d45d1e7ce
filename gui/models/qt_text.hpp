#pragma once

#include "support/text.hpp"

#include <QFile>
#include <QLabel>

#include <filesystem>

namespace memsample {

/// For showing: control characters in a name become visible.
inline QString shown(std::string_view text) {
    return QString::fromStdString(printable(text));
}

inline QString path_text(const std::filesystem::path& path) {
    return QFile::decodeName(path.c_str());
}

inline std::filesystem::path to_path(const QString& text) {
    return QFile::encodeName(text).toStdString();
}

/// Qt takes a tool tip that looks like HTML for HTML.
inline QString plain_tip(const QString& text) {
    return "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

/// A label that never reads its text as markup.
inline QLabel* plain_label(const char* object_name, const QString& text = {}) {
    auto* const label = new QLabel(text);
    label->setObjectName(object_name);
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(true);
    return label;
}

} // namespace memsample
