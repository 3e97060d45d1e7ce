#include "tracing/chosen_data.hpp"

#include <algorithm>

namespace memsample {

void ChosenData::turn_to(std::uint32_t pid, std::uint64_t time) {
    pid_ = pid;
    time_ = time;
    known_.fill({});
    latest_.fill({});
}

ChosenData::KnownMapping ChosenData::look_up(std::uint64_t address) {
    const Converter::DataSpot spot = converter_.region_at(pid_, time_, address);
    const Mapping* const mapping = converter_.processes().process(pid_, time_).space.find(address);
    const auto chosen = spot.image != nullptr ? ranges_.find(spot.image->path) : ranges_.end();
    return {mapping != nullptr ? Extent{mapping->start, mapping->end} : Extent{spot.start, spot.end}, spot.base,
            chosen != ranges_.end() ? &chosen->second : nullptr};
}

bool ChosenData::holds(const Touch& touch) {
    const auto has_it = [&](const KnownMapping& mapping) {
        return touch.address - mapping.range.begin < mapping.range.end - mapping.range.begin;
    };
    KnownMapping& known = known_[touch.operand % known_.size()];
    if (!has_it(known)) {
        const auto* const found = std::ranges::find_if(latest_, has_it);
        known = found != latest_.end() ? *found : latest_[lookups_++ % latest_.size()] = look_up(touch.address);
    }
    if (known.chosen == nullptr) {
        return false;
    }
    const std::uint64_t offset = touch.address - known.base;
    const auto next = std::ranges::upper_bound(*known.chosen, offset, {}, &Extent::end);
    return next != known.chosen->end() && next->begin < offset + touch.size;
}

} // namespace memsample
