#include "plots/message_lanes.hpp"

#include "widgets/colours.hpp"

namespace memsample {

void draw_message_lanes(const Canvas& surface, const MessageLanes& lanes, std::size_t count, double bottom,
                        double top) {
    constexpr double fullest = 0.9;
    const double height = count > 0 ? (top - bottom) / static_cast<double>(count) : 0;
    const double width = lanes.column_time() / second;
    auto rank = lanes.ranks.begin();
    for (std::size_t lane = 1; lane <= count; ++lane, ++rank) {
        const double base = top - static_cast<double>(lane) * height;
        for (double left = to_seconds(lanes.time.begin); const MessageLanes::Slot& slot : rank->second) {
            double filled = 0;
            for (std::size_t kind = 0; kind < slot.time.size(); ++kind) {
                // Several threads may be in MPI at once.
                const double next =
                    std::min(filled + fullest * ratio(slot.time.at(kind), lanes.column_time()), fullest);
                if (next > filled) {
                    surface.painter.fillRect(
                        surface.box(left, base + filled * height, left + width, base + next * height),
                        series_colour(kind));
                }
                filled = next;
            }
            left += width;
        }
    }
}

} // namespace memsample
