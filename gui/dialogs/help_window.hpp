#pragma once

#include <QDialog>
#include <QTextBrowser>

namespace memsample {

/// Shows the manual, which is built into the program.
class HelpWindow : public QDialog {
public:
    /// `page` is a file of the manual, such as `gui.md`. It opens at `heading`, if that has it.
    HelpWindow(QWidget* parent, const QString& page, const QString& heading = {});

private:
    void scroll_to(const QString& heading);

    QTextBrowser* text_ = new QTextBrowser;
};

} // namespace memsample
