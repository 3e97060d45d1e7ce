#include "widgets/small_widgets.hpp"

#include "models/qt_text.hpp"
#include "widgets/colours.hpp"

#include <QBoxLayout>
#include <QFontDatabase>
#include <QHelpEvent>
#include <QPainter>
#include <QScreen>
#include <QToolTip>

namespace memsample {

LineLabel::LineLabel(const char* object_name, Qt::TextElideMode mode) : mode_(mode) {
    setObjectName(object_name);
    setTextFormat(Qt::PlainText);
}

void LineLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).drawText(contentsRect(), static_cast<int>(alignment().toInt()),
                            fontMetrics().elidedText(text(), mode_, contentsRect().width() + 1));
}

bool LineLabel::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip && fontMetrics().horizontalAdvance(text()) > contentsRect().width()) {
        QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plain_tip(text()), this);
        return true;
    }
    return QLabel::event(event);
}

LegendLine::LegendLine() {
    setFixedHeight(fontMetrics().height() + 2);
}

void LegendLine::set_entries(std::vector<std::pair<QColor, QString>> entries) {
    entries_ = std::move(entries);
    update();
}

void LegendLine::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const int line = height();
    for (int x = 2; const auto& [colour, name] : entries_) {
        const int wide = fontMetrics().horizontalAdvance(name);
        if (x + line + wide > width()) {
            break;
        }
        painter.fillRect(x, 4, line - 7, line - 7, colour);
        painter.drawText(QRect(x + line - 3, 0, wide + 1, line), Qt::AlignVCenter, name);
        x += wide + 2 * line;
    }
}

Veil::Veil(QWidget& parent) : QWidget(&parent) {
    setAttribute(Qt::WA_TransparentForMouseEvents);
    parent.installEventFilter(this);
    hide();
    delay_.setSingleShot(true);
    delay_.setInterval(300);
    delay_.callOnTimeout(this, [this] {
        raise();
        show();
    });
}

void Veil::set_wanted(bool is_wanted) {
    if (!is_wanted) {
        delay_.stop();
        hide();
    } else if (!delay_.isActive()) {
        delay_.start();
    }
}

void Veil::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), translucent(palette().color(QPalette::Window), 200));
    painter.drawText(rect(), Qt::AlignCenter, "Working…");
}

bool Veil::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        setGeometry(parentWidget()->rect());
    }
    return false;
}

InfoButton::InfoButton() {
    setObjectName("info");
    setText("ℹ Notes");
    setToolTip("How these figures were made, and how far to trust them");
    setAutoRaise(true);
    hide();
    connect(this, &QToolButton::clicked, this, [this] { show_notes(); });
}

void InfoButton::set_notes(QStringList notes) {
    notes_ = std::move(notes);
    setVisible(!notes_.isEmpty());
}

void InfoButton::show_notes() {
    auto* const popup = new QFrame(this, Qt::Popup);
    popup->setAttribute(Qt::WA_DeleteOnClose);
    popup->setFrameShape(QFrame::Box);
    popup->setBackgroundRole(QPalette::Base);
    (new QVBoxLayout(popup))->addWidget(plain_label("notes", notes_.join("\n\n")));
    const int wide = 84 * fontMetrics().averageCharWidth();
    QRect area(0, 0, wide, popup->heightForWidth(wide));
    area.moveTopRight(mapToGlobal(rect().bottomRight()));
    const QRect room = screen()->availableGeometry();
    area.moveLeft(std::max(area.left(), room.left()));
    area.moveTop(std::max(std::min(area.top(), room.bottom() - area.height()), room.top()));
    popup->setGeometry(area);
    popup->show();
}

QPushButton* make_button(const char* object_name, const QString& text, std::function<void()> action) {
    auto* const button = new QPushButton(text);
    button->setObjectName(object_name);
    // In a dialog, Enter must not press whichever button last had the focus.
    button->setAutoDefault(false);
    QObject::connect(button, &QPushButton::clicked, button, std::move(action));
    return button;
}

QFont code_font() {
    return QFontDatabase::systemFont(QFontDatabase::FixedFont);
}

} // namespace memsample
