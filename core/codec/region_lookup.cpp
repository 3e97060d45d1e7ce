#include "codec/region_lookup.hpp"

#include <algorithm>
#include <array>

namespace memsample {

std::uint32_t RegionLookup::first_ending_after(std::uint64_t address) const {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(ranges_, address, {}, &Placement::end) -
                                      ranges_.begin());
}

bool RegionLookup::place(const Placement& placement) {
    const auto first = ranges_.begin() + first_ending_after(placement.start);
    const auto last = std::ranges::lower_bound(first, ranges_.end(), placement.end, {}, &Placement::start);
    if (placement.start >= placement.end || (first != last && first->region == placement.region &&
                                             first->start <= placement.start && first->end >= placement.end)) {
        return false;
    }
    std::array<Placement, 3> parts;
    std::size_t count = 0;
    if (first != last && first->start < placement.start) {
        parts.at(count++) = {0, first->start, placement.start, first->region};
    }
    parts.at(count++) = placement;
    if (first != last && last[-1].end > placement.end) {
        parts.at(count++) = {0, placement.end, last[-1].end, last[-1].region};
    }
    if (static_cast<std::size_t>(last - first) == count) {
        std::copy_n(parts.begin(), count, first);
    } else {
        ranges_.insert(ranges_.erase(first, last), parts.begin(), parts.begin() + count);
    }
    return true;
}

std::size_t RowRegions::place_up_to(std::size_t row) {
    for (; !placements_.empty() && placements_.front().row <= row; placements_ = placements_.subspan(1)) {
        lookup_.place(placements_.front());
    }
    return placements_.empty() ? SIZE_MAX : placements_.front().row;
}

} // namespace memsample
