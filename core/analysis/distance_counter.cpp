#include "analysis/distance_counter.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace memsample {

DistanceCounter::DistanceCounter(bool keeps_ages) : slots_(64), slot_shift_(64 - 6), keeps_ages_(keeps_ages) {}

std::size_t DistanceCounter::find_page(std::uint64_t page) {
    const auto slot_for = [this](std::uint64_t wanted) -> Slot& {
        std::size_t index = home_of(wanted);
        while (slots_[index].page != wanted && slots_[index].page != Slot().page) {
            index = (index + 1) & (slots_.size() - 1);
        }
        return slots_[index];
    };
    Slot& slot = slot_for(page);
    if (slot.page == page) {
        return slot.index;
    }
    slot = {page, pages_.size()};
    pages_.emplace_back();
    if (4 * pages_.size() > slots_.size()) {
        --slot_shift_;
        for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (old.page != Slot().page) {
                slot_for(old.page) = old;
            }
        }
    }
    return pages_.size() - 1;
}

std::uint64_t DistanceCounter::live_after(std::uint32_t stamp) const {
    constexpr std::uint32_t group_words = group_stamps / 64;
    constexpr std::uint32_t region_groups = region_stamps / group_stamps;
    // The stamp itself is alive, and none from the next one on is dead.
    std::uint32_t dead = std::popcount(dead_[stamp / 64] >> stamp % 64);
    std::uint32_t index = stamp / 64 + 1;
    for (; index % group_words != 0 && index * 64 < next_stamp_; ++index) {
        dead += std::popcount(dead_[index]);
    }
    if (index * 64 < next_stamp_) {
        for (index /= group_words; index % region_groups != 0 && index * group_stamps < next_stamp_; ++index) {
            dead += dead_in_group_[index];
        }
        if (index * group_stamps < next_stamp_) {
            dead = std::accumulate(dead_in_region_.begin() + index / region_groups,
                                   dead_in_region_.begin() + (next_stamp_ - 1) / region_stamps + 1, dead);
        }
    }
    return next_stamp_ - stamp - 1 - dead;
}

std::uint64_t DistanceCounter::measure(std::uint64_t address, std::uint64_t size) {
    std::uint64_t distance = 0;
    const std::uint64_t last = address / line_bytes + extra_lines(address, size);
    for (std::uint64_t line = address / line_bytes; line <= last; ++line) {
        std::uint32_t& stamp = stamp_of(line);
        distance = std::max(distance, stamp == 0 ? Distance::infinite : live_after(stamp));
        restamp(stamp);
    }
    return distance;
}

/// Gives the live stamps the lowest numbers, in their order, and leaves room enough to repay the work.
void DistanceCounter::renumber() {
    std::vector<std::uint32_t> live_before(dead_.size());
    for (std::size_t word = 0; word < dead_.size(); ++word) {
        live_before[word] = word == 0 ? 0 : live_before[word - 1] + std::popcount(~dead_[word - 1]);
    }
    for (Page& page : pages_) {
        for (std::uint32_t& stamp : page) {
            if (stamp != 0) {
                stamp = 1 + live_before[stamp / 64] +
                        std::popcount(~dead_[stamp / 64] & ((std::uint64_t{1} << stamp % 64) - 1));
            }
        }
    }
    next_stamp_ = static_cast<std::uint32_t>(lines_ + 1);
    dead_.clear();
    dead_in_group_.clear();
    dead_in_region_.clear();
    grow(std::max(
        {4 * lines_, 2 * page_lines * pages_.size(), std::min<std::uint64_t>(4 * std::uint64_t{capacity_}, 1 << 18)}));
}

void DistanceCounter::grow(std::uint64_t stamps) {
    constexpr std::uint64_t most_stamps = std::uint64_t{1} << 31;
    if (next_stamp_ > most_stamps / 2) {
        throw Error("one thread touches more than 64 GiB, which is the limit for measuring reuse");
    }
    capacity_ = static_cast<std::uint32_t>(std::min(stamps, most_stamps) / region_stamps + 1) * region_stamps;
    dead_.resize(capacity_ / 64);
    dead_.front() |= 1;
    dead_in_group_.resize(capacity_ / group_stamps);
    dead_in_region_.resize(capacity_ / region_stamps);
}

} // namespace memsample
