#include "locality/line_stamps.hpp"

#include <utility>

namespace memsample {

std::size_t LineStamps::slot_for(std::uint64_t group) const {
    std::size_t index = home_of(group);
    while (slots_[index].group != group && slots_[index].group != no_group) {
        index = (index + 1) & (slots_.size() - 1);
    }
    return index;
}

std::uint32_t LineStamps::peek(std::uint64_t line) const {
    const Slot& slot = slots_[slot_for(line / group_lines)];
    return slot.group != no_group ? stamps_[slot.first_place + line % group_lines] : 0;
}

std::uint32_t LineStamps::find_group(std::uint64_t group) {
    if (const std::size_t index = slot_for(group); slots_[index].group == group) {
        // The group that was asked for last takes the home slot. All slots up to its old one are full, so the other
        // group is still found there.
        Slot& home = slots_[home_of(group)];
        std::swap(home, slots_[index]);
        return home.first_place;
    }
    if (stamps_.size() > UINT32_MAX - group_lines) {
        throw Error("one thread touches pages of more than 256 GiB, which is the limit for measuring reuse");
    }
    // A vector takes up to twice its size.
    account_.charge(2 * group_lines * sizeof(std::uint32_t));
    const auto first_place = static_cast<std::uint32_t>(stamps_.size());
    slots_[slot_for(group)] = {group, first_place};
    stamps_.resize(stamps_.size() + group_lines);

    constexpr std::size_t slots_a_group = 4;
    if (slots_a_group * (stamps_.size() / group_lines) > slots_.size()) {
        --slot_shift_;
        for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (old.group != no_group) {
                slots_[slot_for(old.group)] = old;
            }
        }
    }
    return first_place;
}

} // namespace memsample
