#pragma once

// What munmap, mremap and MAP_FIXED do to all that is known of a range: its mappings, its blocks and its names.

#include "convert/heap_tracker.hpp"

namespace memsample {

/// Forgets what `range` held at `time`, and returns that. An empty range is the source of an mremap that leaves it in
/// place, so nothing is forgotten.
Unmapping unmap_range(LiveProcess& process, HeapTracker& heaps, Extent range, std::uint64_t time);

/// Puts the mappings of `source` in `range`, in place of what was there. Its tracked blocks don't follow.
void move_mappings(LiveProcess& process, HeapTracker& heaps, const Unmapping& source, Extent range, std::uint64_t time);

/// Gives the names that the program gave to `source` to the same bytes in `range`.
void move_names(LiveProcess& process, const Unmapping& source, Extent range, std::uint64_t time);

/// Forgets the blocks and names of mappings that the kernel has reported others in place of.
void forget_displaced(LiveProcess& process, HeapTracker& heaps, const std::vector<Mapping>& displaced,
                      std::uint64_t time);

} // namespace memsample
