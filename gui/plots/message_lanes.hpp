#pragma once

#include "analysis/messages.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// Draws the first `count` ranks' lanes between two heights, the lowest rank at the top. A colour's height is its share
/// of the time.
void draw_message_lanes(const Canvas& surface, const MessageLanes& lanes, std::size_t count, double bottom, double top);

} // namespace memsample
