#pragma once

#include <QColor>
#include <QPalette>

class QwtColorMap;

namespace memsample {

// All of these stay apart for people who can't tell red from green.

/// For phases and other series, from 0.
QColor series_colour(std::size_t index);
/// Brightens steadily from blue to yellow. The caller owns it.
QwtColorMap* new_heat_colours();
inline const QColor heat_background(0x16, 0x16, 0x1d);
inline const QColor loss_colour(0xd5, 0x5e, 0x00);

QColor translucent(QColor colour, int alpha);
QPalette dark_palette();
QPalette light_palette();

} // namespace memsample
