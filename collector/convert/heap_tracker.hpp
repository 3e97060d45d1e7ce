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
    /// What was allocated or named after `time` stays.
    UnmappedHeap unmap(LiveProcess& process, Extent range, std::uint64_t time);
    /// With no name, it forgets those that overlap.
    static void name_range(LiveProcess& process, Extent range, const std::string& name, std::uint64_t time);
    /// At its exit or exec.
    void end_process(LiveProcess& process, std::uint64_t time);

    /// For a process that has a heap; 0 if nothing is known. Narrows `valid` to the addresses that have the same
    /// answer.
    Id region_id(LiveProcess& process, std::uint64_t address, Extent& valid);
    /// Likewise, for an address in no tracked block, in memory that an allocator may own.
    Id neighbourhood_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid);

private:
    void clear_for_block(LiveProcess& process, Extent range, std::uint64_t time);
    void end_block(LiveProcess& process, LiveBlock block, std::uint64_t time);
    void cut_mapping(LiveProcess& process, const LiveBlock& whole, Extent range, std::uint64_t time);
    void write(const LiveHeap& heap, HeapChange change, const LiveBlock& block, std::uint64_t time);
    Id block_region(LiveProcess& process, const LiveBlock& block);
    Id named_region(LiveProcess& process, const NamedRange& named);
    Id neighbourhood_region(LiveProcess& process, std::uint64_t cell, std::uint64_t time);

    SessionWriter& writer_;
    Catalogue& catalogue_;
};

} // namespace memsample
