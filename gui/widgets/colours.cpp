#include "widgets/colours.hpp"

#include <qwt_color_map.h>
#include <qwt_interval.h>

#include <array>

namespace memsample {

QColor series_colour(std::size_t index) {
    // Okabe and Ito's set, less the colour of losses, and two of Paul Tol's.
    constexpr std::array<QRgb, 8> colours{0x3d9fe0, 0xe69f00, 0x009e73, 0xcc79a7,
                                          0xc4b81f, 0x0072b2, 0x999933, 0xaa4499};
    return {colours.at(index % colours.size())};
}

QColor phase_colour(std::uint32_t phase) {
    constexpr std::array<QRgb, 8> colours{0xc3c8ee, 0xe3d3bc, 0xb4dcdc, 0xeec4c4,
                                          0xd3dfb2, 0xdcc3e6, 0xc9ced3, 0xf1e7b0};
    return {colours.at((phase - 1) % colours.size())};
}

QColor phase_line_colour(std::uint32_t phase, const QPalette& palette) {
    const QColor pale = phase_colour(phase);
    return QColor::fromHsv(pale.hsvHue(), std::min(3 * pale.hsvSaturation(), 255), is_dark(palette) ? 245 : 165);
}

QRgb heat_colour(double heat, const QPalette& palette) {
    // Viridis, without the end that would vanish into the background.
    static const std::unique_ptr<QwtLinearColorMap> colours = [] {
        auto map = std::make_unique<QwtLinearColorMap>(QColor(0x41, 0x44, 0x87), QColor(0xfd, 0xe7, 0x25));
        map->addColorStop(0.25, QColor(0x2a, 0x78, 0x8e));
        map->addColorStop(0.5, QColor(0x22, 0xa8, 0x84));
        map->addColorStop(0.75, QColor(0x7a, 0xd1, 0x51));
        return map;
    }();
    return colours->rgb({0, 1}, is_dark(palette) ? heat : 0.9 * (1 - heat));
}

QColor accent_colour(const QPalette& palette) {
    return is_dark(palette) ? QColor(0x6c, 0xbe, 0xf5) : QColor(0x00, 0x66, 0xa8);
}

QColor quiet_text_colour(const QPalette& palette) {
    return translucent(palette.color(QPalette::Active, QPalette::Text), 175);
}

QColor rule_colour(const QPalette& palette) {
    return translucent(palette.color(QPalette::Active, QPalette::Text), 60);
}

QBrush hatching(const QPalette& palette) {
    return {translucent(palette.color(QPalette::Active, QPalette::Text), 95), Qt::BDiagPattern};
}

bool is_dark(const QPalette& palette) {
    return palette.color(QPalette::Base).lightness() < 128;
}

QColor translucent(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

} // namespace memsample
