#include "views/colours.hpp"

#include <qwt_color_map.h>

#include <array>

namespace memsample {
namespace {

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
    return palette;
}

} // namespace

QColor series_colour(std::size_t index) {
    // Okabe and Ito's set, less the colour of losses, and two of Paul Tol's.
    constexpr std::array<QRgb, 8> colours{0x56b4e9, 0xe69f00, 0x009e73, 0xcc79a7,
                                          0xd9cd2b, 0x0072b2, 0x999933, 0xaa4499};
    return {colours.at(index % colours.size())};
}

QwtColorMap* new_heat_colours() {
    // Viridis, without its darkest part, which would vanish into the background.
    auto* const colours = new QwtLinearColorMap(QColor(0x41, 0x44, 0x87), QColor(0xfd, 0xe7, 0x25));
    colours->addColorStop(0.25, QColor(0x2a, 0x78, 0x8e));
    colours->addColorStop(0.5, QColor(0x22, 0xa8, 0x84));
    colours->addColorStop(0.75, QColor(0x7a, 0xd1, 0x51));
    return colours;
}

QColor translucent(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

QPalette dark_palette() {
    return make_palette(QColor(0x2d, 0x2f, 0x34), QColor(0x1e, 0x1f, 0x23), QColor(0xe6, 0xe6, 0xe6));
}

QPalette light_palette() {
    return make_palette(QColor(0xf1, 0xf1, 0xf1), Qt::white, QColor(0x1a, 0x1a, 0x1a));
}

} // namespace memsample
