// The part of HeapTracker that learns from a new block's place what no hook has seen.

#include "convert/heap_tracker.hpp"

namespace memsample {
namespace {

/// What an earlier region becomes when its samples can't be given to its allocation.
Region nameless_heap(Id id) {
    return {.id = id, .kind = RegionKind::heap, .name = "[heap]"};
}

} // namespace

void HeapTracker::end_overlapped_block(LiveProcess& process, const LiveBlock& old, Id new_call, std::uint64_t time) {
    constexpr std::size_t most_remembered = 4096;
    LiveHeap& heap = *process.heap;
    end_block(process, old, time);
    // The parent may have been in the middle of freeing it at the fork.
    if (old.time > time || heap.has_inherited(old)) {
        return;
    }
    ++unseen_frees_;
    if (heap.overlapped.size() == most_remembered) {
        heap.overlapped.erase(heap.overlapped.begin());
    }
    heap.overlapped[old.start] = {old, time};
    // Nobody knows when it was freed, so any of its samples may be another block's.
    if (const Id id = heap.id_of(old.region); id != 0 && old.allocation.call != new_call) {
        catalogue_.add_region(process, nameless_heap(id));
    }
}

bool HeapTracker::take_late_free(LiveProcess& process, std::uint64_t address, std::uint64_t time) {
    LiveHeap& heap = *process.heap;
    const auto found = heap.overlapped.find(address);
    if (found == heap.overlapped.end() || time > found->second.time || time < found->second.block.time) {
        return false;
    }
    --unseen_frees_;
    write_death(process, found->second.block, time);
    heap.overlapped.erase(found);
    return true;
}

void HeapTracker::learn_of_arena(LiveProcess& process, Extent block, std::uint64_t time) {
    const LiveBlock* const arena = process.heap ? process.heap->mappings.at(block.begin) : nullptr;
    if (arena == nullptr || arena->time > time || arena->end < block.end) {
        return;
    }
    LiveHeap& heap = *process.heap;
    const Id id = heap.id_of(arena->region);
    if (arena_calls_.insert(arena->allocation.call).second || id != 0) {
        Region region = nameless_heap(id);
        region.call = arena->allocation.call;
        catalogue_.add_region(process, std::move(region));
    }
    heap.mappings.erase(arena->start);
}

} // namespace memsample
