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

inline QString capitalised(const QString& text) {
    return text.left(1).toUpper() + text.mid(1);
}

/// For a button or a menu, which would take an ampersand for the mark of a key.
inline QString without_mnemonics(QString text) {
    return text.replace('&', "&&");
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

inline QLabel* bold_label(const char* object_name, const QString& text = {}, double scale = 1) {
    QLabel* const label = plain_label(object_name, text);
    QFont font = label->font();
    font.setBold(true);
    font.setPointSizeF(scale * font.pointSizeF());
    label->setFont(font);
    return label;
}

} // namespace memsample
