#include "dialogs/help_window.hpp"

#include "widgets/small_widgets.hpp"

#include <QAbstractTextDocumentLayout>
#include <QBoxLayout>
#include <QFile>
#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>
#include <QTimer>

namespace memsample {
namespace {

/// As a link names a heading.
QString anchor_of(const QString& heading) {
    return heading.toLower().remove(QRegularExpression(R"([^\w -])")).replace(' ', '-');
}

} // namespace

HelpWindow::HelpWindow(QWidget* parent, const QString& page, const QString& heading) : QDialog(parent) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Manual");
    text_->setObjectName("manual");
    text_->setOpenLinks(false);
    text_->document()->setDocumentMargin(16);
    connect(text_, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
        // A few links lead out of the manual, to files of the source tree.
        const QUrl target = text_->source().resolved(link);
        if (target.scheme() == "qrc" && QFile::exists(":" + target.path())) {
            text_->setSource(target.adjusted(QUrl::RemoveFragment));
            scroll_to(target.fragment());
        }
    });
    QPushButton* const back = make_button("back", "◀ Back", [this] { text_->backward(); });
    back->setEnabled(false);
    connect(text_, &QTextBrowser::backwardAvailable, back, &QPushButton::setEnabled);
    auto* const buttons = new QHBoxLayout;
    buttons->addWidget(back);
    buttons->addStretch();
    buttons->addWidget(make_button("close", "Close", [this] { close(); }));
    auto* const layout = new QVBoxLayout(this);
    layout->addWidget(text_, 1);
    layout->addLayout(buttons);
    resize(860, 620);
    text_->setSource(QUrl("qrc:/manual/" + page));
    // The text has its places only once the window has its size.
    QTimer::singleShot(0, this, [this, heading] { scroll_to(heading); });
}

void HelpWindow::scroll_to(const QString& heading) {
    for (QTextBlock block = text_->document()->begin(); block.isValid(); block = block.next()) {
        if (block.blockFormat().headingLevel() > 0 && anchor_of(block.text()) == anchor_of(heading)) {
            text_->document()->documentLayout()->documentSize();
            text_->verticalScrollBar()->setValue(
                static_cast<int>(text_->document()->documentLayout()->blockBoundingRect(block).top()));
            return;
        }
    }
}

} // namespace memsample
