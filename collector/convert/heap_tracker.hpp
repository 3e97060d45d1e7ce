#pragma once

#include "convert/catalogue.hpp"

namespace memsample {

/// Follows the blocks that agents tell of, writes their events, and gives the region of an address among them.
/// Calls come in time order.
class HeapTracker {
public:
    HeapTracker(SessionWriter& writer, Catalogue& catalogue) : writer_(writer), catalogue_(catalogue) {}

    /// `allocation` needs all but its address, half and time.
    void allocate(LiveProcess& process, std::uint64_t address, HeapEvent allocation, std::uint64_t time);
    void free(LiveProcess& process, std::uint64_t address, std::uint64_t time);
    /// Returns whether any of it was tracked.
    bool unmap(LiveProcess& process, Extent range, std::uint64_t time);
    /// With no name, it forgets those that overlap.
    static void name_range(LiveProcess& process, Extent range, const std::string& name);
    /// At its exit or exec.
    void end_process(LiveProcess& process, std::uint64_t time);

    /// 0 if nothing is known. Narrows `valid` to the addresses that have the same answer.
    Id region_id(LiveProcess& process, std::uint64_t address, Extent& valid);
    /// Likewise, for an address in no tracked block, in memory that an allocator may own.
    Id neighbourhood_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid);

    static LiveHeap& heap_of(LiveProcess& process);

private:
    using Blocks = RangeMap<LiveBlock>;

    Blocks::iterator end_block(LiveProcess& process, Blocks& blocks, Blocks::iterator block, std::uint64_t time);
    void write(HeapChange change, const LiveBlock& block, std::uint64_t time);
    Id block_region(LiveProcess& process, std::uint64_t address, LiveBlock& block, std::uint64_t death = 0);
    Id neighbourhood_region(LiveProcess& process, std::uint64_t cell, std::uint64_t time);

    SessionWriter& writer_;
    Catalogue& catalogue_;
};

} // namespace memsample
