#include "locality/stamp_set.hpp"

#include "support/look_ahead.hpp"

#include <algorithm>

namespace memsample {

void StampSet::clear(std::uint64_t stamps) {
    dead_.assign(stamps / word_stamps + 1, 0);
    dead_.front() = 1;
    levels_.clear();
    // Stamp 0 is the first child at every level, and so is no child's later sibling.
    for (std::size_t count = dead_.size(); count > 1; count = levels_.back().size()) {
        levels_.emplace_back((count - 1) / children + 1);
    }
}

// It goes level by level, so that each loop is short and keeps all that it needs in registers.
void StampSet::count_and_kill(std::span<std::uint32_t> stamps, std::uint32_t end) {
    constexpr std::size_t at_once = 256;
    std::array<std::uint32_t, at_once>
        dead; // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read
    for (; !stamps.empty(); stamps = stamps.subspan(std::min(stamps.size(), at_once))) {
        const std::size_t count = std::min(stamps.size(), at_once);
        for_each_ahead(stamps.data(), 0, count, [&dead, words = dead_.data()](std::size_t index, std::uint32_t stamp) {
            dead[index] = std::popcount(words[stamp / word_stamps] >> stamp % word_stamps);
            words[stamp / word_stamps] |= std::uint64_t{1} << stamp % word_stamps;
        });
        for (unsigned shift = std::countr_zero(word_stamps); std::vector<Node> & level : levels_) {
            for_each_ahead(stamps.data(), 0, count,
                           [&dead, shift, nodes = level.data()](std::size_t index, std::uint32_t stamp) {
                               const std::uint32_t child = stamp >> shift;
                               dead[index] += nodes[child / children].dead_later[child % children];
                               nodes[child / children].add_to_those_before(child % children);
                           });
            shift += std::countr_zero(children);
        }
        for (std::size_t index = 0; index < count; ++index) {
            stamps[index] = end - stamps[index] - 1 - dead[index];
        }
    }
}

std::uint32_t StampSet::with_live_after(std::uint64_t count, std::uint32_t end) const {
    // From the root down, this finds the last child that has more than `count` live stamps in it and after it.
    std::uint64_t node = 0;
    std::uint64_t child_stamps = std::uint64_t{word_stamps} << std::countr_zero(children) * levels_.size();
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
        child_stamps /= children;
        const auto live_after_child = [&](std::uint64_t child) {
            return end - (child + 1) * child_stamps - (*level)[node].dead_later[child % children];
        };
        std::uint64_t child = (end - 1) / child_stamps;
        std::uint64_t passed = 0;
        for (; child % children != 0 && live_after_child(child - 1) <= count; --child) {
            passed = live_after_child(child - 1);
        }
        count -= passed;
        end = static_cast<std::uint32_t>(std::min<std::uint64_t>(end, (child + 1) * child_stamps));
        node = child;
    }
    for (end = previous_live(end); count > 0; --count) {
        end = previous_live(end);
    }
    return end;
}

std::uint32_t StampSet::previous_live(std::uint32_t stamp) const {
    std::uint32_t word = (stamp - 1) / word_stamps;
    std::uint64_t live = ~dead_[word] & (UINT64_MAX >> (word_stamps - 1 - (stamp - 1) % word_stamps));
    while (live == 0 && word > 0) {
        live = ~dead_[--word];
    }
    return live != 0 ? word * word_stamps + static_cast<std::uint32_t>(std::bit_width(live)) - 1 : 0;
}

std::uint32_t StampSet::next_live(std::uint32_t stamp, std::uint32_t end) const {
    if (stamp + 1 >= end) {
        return 0;
    }
    std::uint32_t word = (stamp + 1) / word_stamps;
    std::uint64_t live = ~dead_[word] & (UINT64_MAX << (stamp + 1) % word_stamps);
    while (live == 0) {
        live = ~dead_[++word];
    }
    return word * word_stamps + static_cast<std::uint32_t>(std::countr_zero(live));
}

StampSet::Ranks::Ranks(const StampSet& set) : dead_(set.dead_), live_before_(dead_.size()) {
    for (std::size_t word = 1; word < dead_.size(); ++word) {
        live_before_[word] = live_before_[word - 1] + std::popcount(~dead_[word - 1]);
    }
}

} // namespace memsample
