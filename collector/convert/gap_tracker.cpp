#include "convert/gap_tracker.hpp"

#include <algorithm>

namespace memsample {

void GapTracker::add_loss(Id stream, const LostRecord& record, std::optional<std::uint32_t> cpu, std::uint64_t time) {
    // A loss is reported when there is room again. It began after the last sample that found room.
    // The sample that brings the report is timed just before it.
    constexpr std::uint64_t one_interrupt = 100 * microsecond;
    const std::size_t ring = ring_of(cpu);
    const std::uint64_t last = time - last_sample_[ring] < one_interrupt ? sample_before_[ring] : last_sample_[ring];
    reported_lost_ += record.in_ring ? record.count : 0;
    if (record.count > 0) {
        writer_.add(
            Gap{stream, GapKind::lost, record.in_ring && last != 0 ? std::min(last, time) : time, time, record.count});
    }
}

void GapTracker::add_throttle(Id stream, const ThrottleRecord& record, std::uint64_t time) {
    // Throttling ends at the event's next tick. Any longer, and its thread was not running.
    constexpr std::uint64_t longest_tick = 10 * millisecond;
    if (const auto open = throttled_.find(record.stream_id); open != throttled_.end()) {
        open->second.end = std::min(time, open->second.start + longest_tick);
        writer_.add(open->second);
        throttled_.erase(open);
    }
    if (record.throttled) {
        throttled_[record.stream_id] = {stream, GapKind::throttled, time, time};
    }
}

void GapTracker::finish(std::uint64_t all_lost, std::uint64_t time) {
    while (!throttled_.empty()) {
        add_throttle(0, {throttled_.begin()->first, false}, time);
    }
    if (all_lost > reported_lost_) {
        writer_.add(
            Gap{0, GapKind::lost, std::min(std::ranges::max(last_sample_), time), time, all_lost - reported_lost_});
    }
}

} // namespace memsample
