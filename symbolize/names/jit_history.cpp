#include "names/jit_history.hpp"

#include <algorithm>
#include <bit>

namespace memsample {
namespace {

bool is_placed_earlier(const JitPlacement* left, const JitPlacement* right) {
    return std::pair(left->time, left->serial) < std::pair(right->time, right->serial);
}

/// Among placements with one start. Code that many shorter functions have overwritten is long gone, so it gives up
/// soon.
template <class Iterator> const JitPlacement* first_over(std::uint64_t address, Iterator next, Iterator end) {
    constexpr int most_tried = 16;
    for (int tried = 0; tried < most_tried && next != end; ++tried, ++next) {
        if (address - next->second.start < next->second.size) {
            return &next->second;
        }
    }
    return nullptr;
}

} // namespace

void JitHistory::add(JitPlacement placement) {
    constexpr std::size_t most_placements = 500'000;
    if (placement.size == 0 || placement.size > UINT32_MAX || placement.start + placement.size < placement.start) {
        return;
    }
    placement.serial = ++added_;
    const auto& [bits, key] = order_.emplace_back(std::bit_width(placement.size), Key(placement.start, placement.time));
    by_size_[bits][key] = placement;
    if (order_.size() > most_placements) {
        by_size_[order_.front().first].erase(order_.front().second);
        order_.pop_front();
    }
}

std::vector<const JitPlacement*> JitHistory::candidates(std::uint64_t address, std::uint64_t time,
                                                        bool is_after) const {
    std::vector<const JitPlacement*> found;
    for (const auto& [bits, placements] : by_size_) {
        auto first = placements.lower_bound({address - std::min(address, std::uint64_t{1} << bits), 0});
        while (first != placements.end() && first->second.start <= address) {
            const std::uint64_t start = first->second.start;
            const auto later = placements.upper_bound({start, time});
            const auto end = placements.upper_bound({start, UINT64_MAX});
            const JitPlacement* const nearest =
                is_after ? first_over(address, later, end)
                         : first_over(address, std::reverse_iterator(later), std::reverse_iterator(first));
            if (nearest != nullptr) {
                found.push_back(nearest);
            }
            first = end;
        }
    }
    return found;
}

const JitPlacement* JitHistory::at(std::uint64_t address, std::uint64_t time) const {
    const std::vector<const JitPlacement*> found = candidates(address, time, false);
    return found.empty() ? nullptr : *std::ranges::max_element(found, is_placed_earlier);
}

const JitPlacement* JitHistory::after(std::uint64_t address, std::uint64_t time) const {
    const std::vector<const JitPlacement*> found = candidates(address, time, true);
    return found.empty() ? nullptr : *std::ranges::min_element(found, is_placed_earlier);
}

} // namespace memsample
