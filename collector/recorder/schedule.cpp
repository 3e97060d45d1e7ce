#include "recorder/schedule.hpp"

namespace memsample {
namespace {

std::uint64_t after(std::uint64_t time, std::uint64_t wait) {
    return wait == never ? never : time + wait;
}

} // namespace

Schedule::Schedule(std::uint64_t start, std::uint64_t delay, std::uint64_t duration)
    : duration_(duration), starts_at_(after(start, delay)), paused_since_(start) {
    advance(start);
}

void Schedule::advance(std::uint64_t time) {
    if (time >= starts_at_) {
        set_sampling(true, time);
    }
    if (time >= ends_at_) {
        end(time);
    }
}

void Schedule::set_sampling(bool sampling, std::uint64_t time) {
    starts_at_ = never;
    if (sampling && paused_since_) {
        if (time > *paused_since_) {
            pauses_.push_back({0, GapKind::paused, *paused_since_, time});
        }
        paused_since_.reset();
        ends_at_ = std::min(ends_at_, after(time, duration_));
    } else if (!sampling && !paused_since_) {
        paused_since_ = time;
    }
}

void Schedule::end(std::uint64_t time) {
    set_sampling(true, time);
    ended_ = true;
}

} // namespace memsample
