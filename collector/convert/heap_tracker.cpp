#include "convert/heap_tracker.hpp"

namespace memsample {
namespace {

/// Sixteen drawn blocks at the usual interval.
constexpr std::uint64_t cell_bytes = mib;

void note_change(LiveHeap& heap, const LiveBlock& block) {
    if (const auto cell = heap.neighbourhoods.find(block.start / cell_bytes);
        !block.allocation.is_certain && cell != heap.neighbourhoods.end()) {
        ++cell->second.changes;
    }
}

/// Takes `range` out of the names that it had at `time`, and returns those parts.
std::vector<NamedRange> cut_names(LiveProcess& process, Extent range, std::uint64_t time) {
    LiveHeap& heap = *process.heap;
    std::vector<NamedRange> parts;
    heap.names.for_each_in(range, [&](const NamedRange& named) {
        if (named.time <= time) {
            parts.push_back(heap.names.cut(named, range));
            process.shrink_large_region(heap.id_of(named.region), range);
        }
    });
    return parts;
}

/// The first few of their kind keep their bounds, by which their members can be told.
bool has_own_region(const LiveBlock& block) {
    const HeapEvent& allocation = block.allocation;
    return block.size() >= large_block_bytes || allocation.is_mapping ||
           (allocation.is_certain && allocation.interval != 0);
}

Region region_of(const LiveBlock& block) {
    return {.kind = block.allocation.is_mapping ? RegionKind::mapped_block : RegionKind::block,
            .start = block.start,
            .end = block.end,
            .call = block.allocation.call,
            .birth = block.allocation.microseconds};
}

LiveHeap& heap_of(LiveProcess& process) {
    return process.heap ? *process.heap : process.heap.emplace();
}

} // namespace

void HeapTracker::write(const LiveHeap& heap, HeapChange change, const LiveBlock& block, std::uint64_t time) {
    // An inherited block counts in the figures of the process that allocated it, and in no other's.
    if (!heap.has_inherited(block)) {
        HeapEvent event = block.allocation;
        event.change = change;
        event.microseconds = time / microsecond;
        writer_.add(event);
    }
}

void HeapTracker::write_death(LiveProcess& process, const LiveBlock& block, std::uint64_t time) {
    if (const Id id = process.heap->id_of(block.region); id != 0) {
        Region region = region_of(block);
        region.id = id;
        region.death = time / microsecond;
        catalogue_.add_region(process, std::move(region));
    }
}

void HeapTracker::end_block(LiveProcess& process, LiveBlock block, std::uint64_t time) {
    LiveHeap& heap = *process.heap;
    write(heap, HeapChange::freed, block, time);
    write_death(process, block, time);
    note_change(heap, block);
    if (block.allocation.is_mapping) {
        heap.mappings.erase(block.start);
        return;
    }
    cut_names(process, {block.start, block.end}, time);
    heap.holes.remove({block.start, block.end});
    heap.blocks.erase(block.start);
}

void HeapTracker::clear_for_block(LiveProcess& process, Extent range, Id call, std::uint64_t time) {
    LiveHeap& heap = *process.heap;
    // What lay here was freed where no hook saw it, or its note is still to come.
    heap.blocks.for_each_in(range, [&](const LiveBlock& old) { end_overlapped_block(process, old, call, time); });
    // A name around the block may be that of the allocator's own memory. Any other was an earlier block's.
    if (const NamedRange* const named = heap.names.first_in(range);
        named != nullptr && (named->start >= range.begin || named->end < range.end)) {
        cut_names(process, range, time);
    }
}

void HeapTracker::allocate(LiveProcess& process, std::uint64_t address, HeapEvent allocation, std::uint64_t time) {
    LiveHeap& heap = heap_of(process);
    const Extent range{address, address + allocation.size};
    heap.any_thread = allocation.thread;
    if (allocation.is_mapping) {
        unmap(process, range, time);
        // A mapping whose note was written later and read sooner must make room too.
        heap.mappings.for_each_in(range, [&](const LiveBlock& old) { end_block(process, old, time); });
        if (arena_calls_.contains(allocation.call)) {
            return;
        }
    } else {
        clear_for_block(process, range, allocation.call, time);
    }
    allocation.address = allocation.size >= large_block_bytes ? address : 0;
    allocation.is_odd = !allocation.is_certain && scramble(scramble(address) + time) % 2 == 1;
    allocation.microseconds = time / microsecond;
    const LiveBlock block{range.begin, range.end, allocation, time, heap.generation};
    (allocation.is_mapping ? heap.mappings : heap.blocks).insert(block);
    note_change(heap, block);
    write(heap, HeapChange::allocated, block, time);
}

void HeapTracker::free(LiveProcess& process, std::uint64_t address, std::uint64_t time) {
    if (!process.heap || take_late_free(process, address, time)) {
        return;
    }
    if (const LiveBlock* const block = process.heap->blocks.at(address); block != nullptr && block->start == address) {
        if (block->time <= time) {
            end_block(process, *block, time);
        }
    } else if (const NamedRange* const named = process.heap->names.at(address);
               named != nullptr && named->start == address) {
        cut_names(process, {named->start, named->end}, time);
    }
}

void HeapTracker::free_all(LiveProcess& process, Extent range, std::uint64_t time) {
    if (process.heap) {
        process.heap->blocks.for_each_in(range, [&](const LiveBlock& block) {
            if (block.start >= range.begin && block.time <= time) {
                end_block(process, block, time);
            }
        });
    }
}

void HeapTracker::expect_unseen_frees(LiveProcess& process) {
    heap_of(process).has_unseen_frees = true;
}

void HeapTracker::cut_mapping(LiveProcess& process, const LiveBlock& whole, Extent range, std::uint64_t time) {
    LiveHeap& heap = *process.heap;
    end_block(process, whole, time);
    for (const Extent rest : {Extent{whole.start, range.begin}, Extent{range.end, whole.end}}) {
        if (rest.begin < rest.end) {
            LiveBlock kept{rest.begin, rest.end, whole.allocation, whole.time, whole.generation};
            kept.allocation.size = kept.size();
            kept.allocation.address = kept.size() >= large_block_bytes ? rest.begin : 0;
            kept.allocation.microseconds = time / microsecond;
            heap.mappings.insert(kept);
            write(heap, HeapChange::kept, kept, time);
        }
    }
}

UnmappedHeap HeapTracker::unmap(LiveProcess& process, Extent range, std::uint64_t time) {
    if (!process.heap) {
        return {};
    }
    LiveHeap& heap = *process.heap;
    range = whole_pages(range);
    UnmappedHeap unmapped{.names = cut_names(process, range, time)};
    heap.mappings.for_each_in(range, [&](const LiveBlock& mapping) {
        if (mapping.time <= time) {
            unmapped.was_tracked = true;
            cut_mapping(process, mapping, range, time);
        }
    });
    heap.blocks.for_each_in(range, [&](const LiveBlock& block) {
        if (block.time > time) {
            return;
        }
        // A block that loses only a part is still the allocator's, until it is freed.
        if (const LiveBlock part = part_of(block, range); part.size() < block.size()) {
            heap.holes.add({part.start, part.end});
        } else {
            end_block(process, block, time);
        }
    });
    return unmapped;
}

void HeapTracker::name_range(LiveProcess& process, Extent range, const std::string& name, std::uint64_t time) {
    LiveHeap& heap = heap_of(process);
    // An empty range still ends the name that it lies in.
    heap.names.for_each_in({range.begin, std::max(range.end, range.begin + 1)}, [&](const NamedRange& old) {
        process.large_regions.erase(heap.id_of(old.region));
        heap.names.erase(old.start);
    });
    if (!name.empty() && range.begin < range.end) {
        heap.names.insert({range.begin, range.end, name, time});
    }
}

void HeapTracker::end_process(LiveProcess& process, std::uint64_t time) {
    if (process.heap && process.heap->any_thread != 0) {
        writer_.add(HeapEvent{.change = HeapChange::process_ended,
                              .thread = process.heap->any_thread,
                              .microseconds = time / microsecond});
    }
    process.heap.reset();
}

Id HeapTracker::block_region(LiveProcess& process, const LiveBlock& block) {
    LiveHeap& heap = *process.heap;
    if (!has_own_region(block)) {
        Id& id = heap.small_regions[block.allocation.call];
        if (id == 0) {
            id = catalogue_.add_region(process, {.kind = RegionKind::small_blocks, .call = block.allocation.call});
        }
        return id;
    }
    Id id = heap.id_of(block.region);
    if (id == 0) {
        id = catalogue_.add_region(process, region_of(block));
        (block.allocation.is_mapping ? heap.mappings : heap.blocks).edit(block.start)->region = {id, heap.generation};
    }
    return id;
}

Id HeapTracker::named_region(LiveProcess& process, const NamedRange& named) {
    LiveHeap& heap = *process.heap;
    Id id = heap.id_of(named.region);
    if (id == 0) {
        id = catalogue_.add_region(
            process, {.kind = RegionKind::named_range, .start = named.start, .end = named.end, .name = named.name});
        heap.names.edit(named.start)->region = {id, heap.generation};
    }
    return id;
}

Id HeapTracker::neighbourhood_region(LiveProcess& process, std::uint64_t cell, std::uint64_t time) {
    constexpr std::uint64_t shortest_life = 20 * millisecond;
    LiveHeap& heap = *process.heap;
    const auto [entry, added] = heap.neighbourhoods.try_emplace(cell);
    LiveHeap::Neighbourhood& known = entry->second;
    // It is written anew once it has changed by half, but churn must not fill the file.
    if (!added && (2 * known.changes <= known.blocks || (known.blocks > 0 && time < known.time + shortest_life))) {
        return known.region;
    }
    std::map<Id, Neighbour> neighbours;
    known = {.time = time};
    heap.blocks.for_each_in({cell * cell_bytes, (cell + 1) * cell_bytes}, [&](const LiveBlock& block) {
        if (const HeapEvent& allocation = block.allocation;
            !allocation.is_certain && block.start / cell_bytes == cell) {
            Neighbour& neighbour = neighbours[allocation.call];
            neighbour = {0, allocation.call, neighbour.blocks + 1, neighbour.seen_bytes + allocation.size,
                         neighbour.bytes +
                             static_cast<std::uint64_t>(static_cast<double>(allocation.size) / allocation.chance())};
            ++known.blocks;
        }
    });
    if (known.blocks > 0) {
        known.region = catalogue_.add_region(
            process, {.kind = RegionKind::neighbourhood, .start = cell * cell_bytes, .end = (cell + 1) * cell_bytes});
    }
    for (auto& [call, neighbour] : neighbours) {
        neighbour.region = known.region;
        writer_.add(neighbour);
    }
    return known.region;
}

Extent HeapTracker::surroundings_of(const LiveHeap& heap, Extent range, bool may_end_mapping) {
    const auto take_in = [&range](const auto& items) {
        Extent wider = range;
        items.for_each_in(range, [&](const auto& item) {
            wider = {std::min(wider.begin, item.start), std::max(wider.end, item.end)};
        });
        range = wider;
    };
    take_in(heap.blocks);
    take_in(heap.names);
    if (may_end_mapping) {
        take_in(heap.mappings);
    }
    // A neighbourhood changes with its blocks.
    return {range.begin / cell_bytes * cell_bytes, (range.end + cell_bytes - 1) / cell_bytes * cell_bytes};
}

Id HeapTracker::region_id(LiveProcess& process, std::uint64_t address, Extent& valid) {
    const LiveHeap& heap = *process.heap;
    if (const NamedRange* const named = heap.names.at(address, valid)) {
        return named_region(process, *named);
    }
    if (heap.has_unseen_frees) {
        return 0;
    }
    const LiveBlock* block = heap.blocks.at(address, valid);
    if (block == nullptr || heap.holes.contains(address, valid)) {
        block = heap.mappings.at(address, valid);
    }
    return block != nullptr ? block_region(process, *block) : 0;
}

Id HeapTracker::neighbourhood_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid) {
    const std::uint64_t cell = address / cell_bytes;
    valid = {std::max(valid.begin, cell * cell_bytes), std::min(valid.end, (cell + 1) * cell_bytes)};
    return process.heap->has_unseen_frees ? 0 : neighbourhood_region(process, cell, time);
}

} // namespace memsample
