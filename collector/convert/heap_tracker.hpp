#pragma once

#include "convert/catalogue.hpp"

#include <set>

namespace memsample {

/// Follows the blocks that agents tell of, writes their events, and gives the region of an address among them.
/// Calls come in time order.
class HeapTracker {
public:
    HeapTracker(SessionWriter& writer, Catalogue& catalogue) : writer_(writer), catalogue_(catalogue) {}

    /// `allocation` needs all but its address, half and time.
    void allocate(LiveProcess& process, std::uint64_t address, HeapEvent allocation, std::uint64_t time);
    void free(LiveProcess& process, std::uint64_t address, std::uint64_t time);
    /// The blocks that start in `range`.
    void free_all(LiveProcess& process, Extent range, std::uint64_t time);
    /// What was allocated or named after `time` stays.
    UnmappedHeap unmap(LiveProcess& process, Extent range, std::uint64_t time);
    /// With no name, it forgets those that overlap.
    static void name_range(LiveProcess& process, Extent range, const std::string& name, std::uint64_t time);
    /// At its exit or exec.
    void end_process(LiveProcess& process, std::uint64_t time);

    /// For a new block. A tracked mapping around it is its allocator's, and so are all from the same call chain.
    void learn_of_arena(LiveProcess& process, Extent block, std::uint64_t time);
    /// From here on, no sample of the process is given to a block.
    static void expect_unseen_frees(LiveProcess& process);
    /// How many blocks had another put in their place, and no note of their end.
    std::uint64_t unseen_frees() const { return unseen_frees_; }

    /// The addresses that may get other regions when a block comes or goes in `range`.
    static Extent surroundings_of(const LiveHeap& heap, Extent range, bool may_end_mapping);
    /// For a process that has a heap; 0 if nothing is known. Narrows `valid` to the addresses that have the same
    /// answer.
    Id region_id(LiveProcess& process, std::uint64_t address, Extent& valid);
    /// Likewise, for an address in no tracked block, in memory that an allocator may own.
    Id neighbourhood_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid);

private:
    void clear_for_block(LiveProcess& process, Extent range, Id call, std::uint64_t time);
    void end_overlapped_block(LiveProcess& process, const LiveBlock& old, Id new_call, std::uint64_t time);
    /// Whether it is the free of a block that has been overlapped meanwhile, which was thus no unseen one.
    bool take_late_free(LiveProcess& process, std::uint64_t address, std::uint64_t time);
    void write_death(LiveProcess& process, const LiveBlock& block, std::uint64_t time);
    void end_block(LiveProcess& process, LiveBlock block, std::uint64_t time);
    void cut_mapping(LiveProcess& process, const LiveBlock& whole, Extent range, std::uint64_t time);
    void write(const LiveHeap& heap, HeapChange change, const LiveBlock& block, std::uint64_t time);
    Id block_region(LiveProcess& process, const LiveBlock& block);
    Id named_region(LiveProcess& process, const NamedRange& named);
    Id neighbourhood_region(LiveProcess& process, std::uint64_t cell, std::uint64_t time);

    SessionWriter& writer_;
    Catalogue& catalogue_;
    std::set<Id> arena_calls_; ///< whose mappings an allocator hands out
    std::uint64_t unseen_frees_ = 0;
};

} // namespace memsample
