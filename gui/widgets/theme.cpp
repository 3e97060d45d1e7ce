#include "widgets/theme.hpp"

#include "widgets/colours.hpp"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

namespace memsample {
namespace {

/// Fusion draws outlines darker than the window, and on a dark window those vanish.
class OutlinedStyle : public QProxyStyle {
public:
    OutlinedStyle() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (!is_dark(option->palette)) {
            return;
        }
        painter->save();
        painter->setBrush(Qt::NoBrush);
        painter->setPen(quiet_text_colour(option->palette));
        if (element == PE_IndicatorCheckBox) {
            painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
        } else if (element == PE_IndicatorRadioButton) {
            painter->setRenderHint(QPainter::Antialiasing);
            painter->drawEllipse(QRectF(option->rect).adjusted(1, 1, -1, -1));
        } else if (element == PE_FrameLineEdit || element == PE_PanelButtonCommand) {
            painter->setPen(rule_colour(option->palette));
            painter->drawRoundedRect(option->rect.adjusted(0, 0, -1, -1), 2, 2);
        }
        painter->restore();
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
        if (element != CE_RubberBand) {
            QProxyStyle::drawControl(element, option, painter, widget);
            return;
        }
        painter->setPen(QPen(accent_colour(option->palette), 2));
        painter->setBrush(translucent(accent_colour(option->palette), 60));
        painter->drawRect(option->rect.adjusted(1, 1, -1, -1));
    }
};

QPalette make_palette(const QColor& window, const QColor& base, const QColor& text) {
    QPalette palette(window, window);
    palette.setColor(QPalette::Base, base);
    palette.setColor(QPalette::AlternateBase, window);
    palette.setColor(QPalette::ToolTipBase, base);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, Qt::gray);
    }
    palette.setColor(QPalette::PlaceholderText, Qt::gray);
    palette.setColor(QPalette::Highlight, QColor(0x00, 0x72, 0xb2));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, accent_colour(palette));
    return palette;
}

} // namespace

void apply_theme(const QString& theme) {
    static const QPalette system_palette = QApplication::palette();
    if (dynamic_cast<OutlinedStyle*>(QApplication::style()) == nullptr) {
        QApplication::setStyle(new OutlinedStyle);
    }
    if (theme == "dark") {
        QApplication::setPalette(
            make_palette(QColor(0x2d, 0x2f, 0x34), QColor(0x1e, 0x1f, 0x23), QColor(0xe6, 0xe6, 0xe6)));
    } else if (theme == "light") {
        QApplication::setPalette(make_palette(QColor(0xf1, 0xf1, 0xf1), Qt::white, QColor(0x1a, 0x1a, 0x1a)));
    } else {
        QApplication::setPalette(system_palette);
    }
}

} // namespace memsample
