#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace memsample {

/// From `begin` up to, but without, `end`.
struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = UINT64_MAX;

    bool contains(std::uint64_t value) const { return value >= begin && value < end; }
    bool operator==(const Range&) const = default;
};

/// In order, with those that touch made one, and without the empty ones.
inline std::vector<Range> joined_ranges(std::vector<Range> ranges) {
    std::ranges::sort(ranges, {}, &Range::begin);
    std::vector<Range> joined;
    for (const Range& range : ranges) {
        if (!joined.empty() && range.begin <= joined.back().end) {
            joined.back().end = std::max(joined.back().end, range.end);
        } else if (range.begin < range.end) {
            joined.push_back(range);
        }
    }
    return joined;
}

/// Whether any of the ranges, which are in order and apart, holds a value from `first` to `last`.
inline bool any_touches(const std::vector<Range>& ranges, std::uint64_t first, std::uint64_t last) {
    const auto next = std::ranges::upper_bound(ranges, first, {}, &Range::end);
    return next != ranges.end() && next->begin <= last;
}

} // namespace memsample
