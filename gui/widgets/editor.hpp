#pragma once

#include <QWidget>

#include <filesystem>

namespace memsample {

/// The words of an editor's command, with the file and the line in place of %f and %l. Nothing else is expanded, and
/// the file stays one word. Throws if the command can't be split.
QStringList editor_words(const QString& command, const std::filesystem::path& file, std::uint32_t line);

/// Asks for the command, and remembers it. False if the user declines.
bool choose_editor(QWidget* parent);
/// Asks for the command first, if none was chosen or that can't be started.
void open_in_editor(QWidget* parent, const std::filesystem::path& file, std::uint32_t line);

} // namespace memsample
