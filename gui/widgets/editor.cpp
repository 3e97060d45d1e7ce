#include "widgets/editor.hpp"

#include "models/qt_text.hpp"
#include "support/error.hpp"

#include <QInputDialog>
#include <QProcess>
#include <QSettings>

namespace memsample {
namespace {

bool ask_for_editor(QWidget* parent, const QString& problem) {
    QStringList commands{
        "code --goto %f:%l", "qtcreator -client %f:%l", "clion --line %l %f", "kate --line %l %f",
        "gedit +%l %f",      "emacsclient -n +%l %f",   "gvim +%l %f",        "x-terminal-emulator -e vim +%l %f"};
    if (const QString chosen = QSettings().value("editor").toString(); !chosen.isEmpty()) {
        commands.removeAll(chosen);
        commands.push_front(chosen);
    }
    bool is_accepted = false;
    const QString command = QInputDialog::getItem(
        parent, "Editor", problem + "Pick or type your editor's command. %f is the file, and %l the line.", commands, 0,
        true, &is_accepted);
    if (is_accepted) {
        QSettings().setValue("editor", command);
    }
    return is_accepted;
}

bool start_editor(const std::filesystem::path& file, std::uint32_t line) try {
    const QStringList words = editor_words(QSettings().value("editor").toString(), file, line);
    return QProcess::startDetached(words.front(), words.mid(1));
} catch (const Error&) {
    return false;
}

} // namespace

QStringList editor_words(const QString& command, const std::filesystem::path& file, std::uint32_t line) {
    // A relative name from a recording could be taken for an option.
    const QString whole = path_text(std::filesystem::absolute(file));
    QStringList words;
    for (const std::string& word : split_command(command.toStdString())) {
        words.push_back(QString::fromStdString(word).replace("%l", QString::number(line)).replace("%f", whole));
    }
    if (words.isEmpty()) {
        throw Error("no editor was chosen");
    }
    return command.contains("%f") ? words : words << whole;
}

bool choose_editor(QWidget* parent) {
    return ask_for_editor(parent, "");
}

void open_in_editor(QWidget* parent, const std::filesystem::path& file, std::uint32_t line) {
    if (!QSettings().contains("editor") && !choose_editor(parent)) {
        return;
    }
    while (!start_editor(file, line) && ask_for_editor(parent, "That editor could not be started.\n")) {
    }
}

} // namespace memsample
