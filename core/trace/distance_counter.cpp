#include "trace/distance_counter.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace memsample {

DistanceCounter::DistanceCounter(Keeps keeps, MemoryBudget* budget)
    : slots_(64), slot_shift_(64 - 6), keeps_(keeps), account_(budget) {}

std::size_t DistanceCounter::slot_for(std::uint64_t page) const {
    std::size_t index = home_of(page);
    while (slots_[index].page != page && slots_[index].page != Slot().page) {
        index = (index + 1) & (slots_.size() - 1);
    }
    return index;
}

std::size_t DistanceCounter::find_page(std::uint64_t page) {
    Slot& slot = slots_[slot_for(page)];
    if (slot.page == page) {
        return slot.index;
    }
    account_.charge(2 * sizeof(Page));
    slot = {page, pages_.size()};
    pages_.emplace_back();
    if (4 * pages_.size() > slots_.size()) {
        --slot_shift_;
        for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (old.page != Slot().page) {
                slots_[slot_for(old.page)] = old;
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
        restamp(stamp, line);
    }
    return distance;
}

bool DistanceCounter::has_line(std::uint64_t line) const {
    const Slot& slot = slots_[slot_for(line / page_lines)];
    return slot.page == line / page_lines && pages_[slot.index][line % page_lines] != 0;
}

/// Needs more lines than `depth`. The counts of the first group and region are never used, as stamp 0 spoils them.
std::uint32_t DistanceCounter::stamp_at(std::uint64_t depth) const {
    std::uint32_t end = next_stamp_;
    const auto pass_over = [&](std::uint32_t stamps, auto dead_in) {
        for (std::uint32_t index = (end - 1) / stamps; index > 0; --index) {
            const std::uint32_t live = end - index * stamps - dead_in(index);
            if (live > depth) {
                return;
            }
            depth -= live;
            end = index * stamps;
        }
    };
    pass_over(region_stamps, [this](std::uint32_t index) { return dead_in_region_[index]; });
    pass_over(group_stamps, [this](std::uint32_t index) { return dead_in_group_[index]; });
    pass_over(64, [this](std::uint32_t index) { return static_cast<std::uint32_t>(std::popcount(dead_[index])); });
    for (end = live_before(end); depth > 0; --depth) {
        end = live_before(end);
    }
    return end;
}

std::uint32_t DistanceCounter::live_before(std::uint32_t stamp) const {
    std::uint32_t word = (stamp - 1) / 64;
    std::uint64_t live = ~dead_[word] & (UINT64_MAX >> (63 - (stamp - 1) % 64));
    while (live == 0 && word > 0) {
        live = ~dead_[--word];
    }
    return live != 0 ? word * 64 + static_cast<std::uint32_t>(std::bit_width(live)) - 1 : 0;
}

std::uint32_t DistanceCounter::live_behind(std::uint32_t stamp) const {
    if (stamp + 1 >= next_stamp_) {
        return 0;
    }
    // The newest stamp is alive, which ends the search.
    std::uint32_t word = (stamp + 1) / 64;
    std::uint64_t live = ~dead_[word] & (UINT64_MAX << (stamp + 1) % 64);
    while (live == 0) {
        live = ~dead_[++word];
    }
    return word * 64 + static_cast<std::uint32_t>(std::countr_zero(live));
}

std::optional<std::uint64_t> DistanceCounter::line_near(std::uint64_t depth, std::uint64_t first, std::uint64_t last,
                                                        std::uint64_t reach) const {
    std::uint32_t older = lines_ > 0 ? stamp_at(std::min(depth, lines_ - 1)) : 0;
    std::uint32_t newer = older != 0 ? live_behind(older) : 0;
    for (; reach > 0 && (older | newer) != 0; --reach) {
        for (const std::uint32_t stamp : {older, newer}) {
            if (stamp != 0 && line_of_stamp_[stamp] - first <= last - first) {
                return line_of_stamp_[stamp];
            }
        }
        older = older != 0 ? live_before(older) : 0;
        newer = newer != 0 ? live_behind(newer) : 0;
    }
    return std::nullopt;
}

/// Gives the live stamps the lowest numbers, in their order, and leaves room enough to repay the work.
void DistanceCounter::renumber() {
    for (std::uint32_t stamp = 1, kept = 1; keeps_ == Keeps::order && stamp < next_stamp_; ++stamp) {
        line_of_stamp_[kept] = line_of_stamp_[stamp];
        kept += (dead_[stamp / 64] >> stamp % 64 & 1) == 0 ? 1 : 0;
    }
    std::vector<std::uint32_t> earlier(dead_.size());
    for (std::size_t word = 0; word < dead_.size(); ++word) {
        earlier[word] = word == 0 ? 0 : earlier[word - 1] + std::popcount(~dead_[word - 1]);
    }
    for (Page& page : pages_) {
        for (std::uint32_t& stamp : page) {
            if (stamp != 0) {
                stamp = 1 + earlier[stamp / 64] +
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
    const std::uint32_t before = capacity_;
    capacity_ = static_cast<std::uint32_t>(std::min(stamps, most_stamps) / region_stamps + 1) * region_stamps;
    const std::uint64_t added = capacity_ - std::min(before, capacity_);
    account_.charge(keeps_ == Keeps::order ? 9 * added : added / 4);
    line_of_stamp_.resize(keeps_ == Keeps::order ? capacity_ : 0);
    dead_.resize(capacity_ / 64);
    dead_.front() |= 1;
    dead_in_group_.resize(capacity_ / group_stamps);
    dead_in_region_.resize(capacity_ / region_stamps);
}

} // namespace memsample
