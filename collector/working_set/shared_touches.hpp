#pragma once

// Each process has its own page tables for memory that it shares. They tell how many pages it has touched, and which it
// has mapped in, but not which it has touched. This bounds what several have touched between them.

#include "working_set/page_tables.hpp"

namespace memsample {

struct TouchBounds {
    std::optional<PageSet> mapped_in; ///< It holds all that was touched.
    std::uint64_t resident_bytes = 0;
    std::uint64_t least_bytes = 0;
    std::uint64_t most_bytes = 0;
};

/// The bounds are close if the processes have mapped in little that they didn't touch, or if one has done most of the
/// work.
TouchBounds unite(const std::vector<TouchBounds>& parts, std::uint64_t page_bytes);

} // namespace memsample
