#pragma once

#include <cstdint>

namespace memsample {

/// From `begin` up to, but without, `end`.
struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = UINT64_MAX;

    bool contains(std::uint64_t value) const { return value >= begin && value < end; }
    bool operator==(const Range&) const = default;
};

} // namespace memsample
