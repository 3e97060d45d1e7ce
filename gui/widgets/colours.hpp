#pragma once

#include <QColor>
#include <QPalette>

namespace memsample {

// Those of one set stay apart for people who can't tell red from green.

/// For objects, instructions and other series, from 0.
QColor series_colour(std::size_t index);
/// For phases alone, from 1. They are pale, so that none is taken for a series, and black text can stand on them.
QColor phase_colour(std::uint32_t phase);
/// The same hue, for a line.
QColor phase_line_colour(std::uint32_t phase, const QPalette& palette);
/// From 0 to 1. The greater the heat, the more it stands out from the background.
QRgb heat_colour(double heat, const QPalette& palette);
/// Of marks that must be seen on the base colour.
QColor accent_colour(const QPalette& palette);
/// Of text that matters less, and of lines that only divide.
QColor quiet_text_colour(const QPalette& palette);
QColor rule_colour(const QPalette& palette);
/// For time that nothing observed.
QBrush hatching(const QPalette& palette);
inline const QColor loss_colour(0xd5, 0x5e, 0x00);

bool is_dark(const QPalette& palette);
QColor translucent(QColor colour, int alpha);

} // namespace memsample
