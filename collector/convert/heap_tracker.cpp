#include "convert/heap_tracker.hpp"

namespace memsample {
namespace {

/// Sixteen drawn blocks at the usual interval.
constexpr std::uint64_t cell_bytes = mib;

void note_change(LiveHeap& heap, std::uint64_t address, const LiveBlock& block) {
    if (const auto cell = heap.neighbourhoods.find(address / cell_bytes);
        !block.allocation.is_certain && cell != heap.neighbourhoods.end()) {
        ++cell->second.changes;
    }
}

void forget_names(LiveHeap& heap, Extent range) {
    for (auto next = heap.names.from(range.begin); next != heap.names.end() && next->first < range.end;) {
        next = heap.names.erase(next);
    }
}

} // namespace

LiveHeap& HeapTracker::heap_of(LiveProcess& process) {
    if (!process.heap) {
        process.heap = std::make_shared<LiveHeap>();
    }
    process.heap->inherit();
    return *process.heap;
}

void HeapTracker::write(HeapChange change, const LiveBlock& block, std::uint64_t time) {
    if (!block.is_inherited) {
        HeapEvent event = block.allocation;
        event.change = change;
        event.microseconds = time / microsecond;
        writer_.add(event);
    }
}

HeapTracker::Blocks::iterator HeapTracker::end_block(LiveProcess& process, Blocks& blocks, Blocks::iterator block,
                                                     std::uint64_t time) {
    auto& [address, live] = *block;
    write(HeapChange::freed, live, time);
    if (live.region != 0) {
        block_region(process, address, live, time / microsecond);
    }
    note_change(*process.heap, address, live);
    if (!live.allocation.is_mapping) {
        forget_names(*process.heap, {address, address + live.size()});
    }
    return blocks.erase(block);
}

void HeapTracker::allocate(LiveProcess& process, std::uint64_t address, HeapEvent allocation, std::uint64_t time) {
    LiveHeap& heap = heap_of(process);
    heap.any_thread = allocation.thread;
    if (allocation.is_mapping) {
        unmap(process, {address, address + allocation.size}, time);
    }
    // What lay here was freed where no hook saw it, or its note is still to come.
    auto next = heap.blocks.from(address);
    while (next != heap.blocks.end() && next->first < address + allocation.size) {
        next = end_block(process, heap.blocks, next, time);
    }
    allocation.address = allocation.size >= large_block_bytes ? address : 0;
    allocation.is_odd = !allocation.is_certain && scramble(scramble(address) + time) % 2 == 1;
    allocation.microseconds = time / microsecond;
    const LiveBlock block{allocation, time};
    allocation.is_mapping ? heap.mappings.emplace(address, block).first
                          : heap.blocks.emplace_hint(next, address, block);
    note_change(heap, address, block);
    write(HeapChange::allocated, block, time);
}

void HeapTracker::free(LiveProcess& process, std::uint64_t address, std::uint64_t time) {
    Blocks& blocks = heap_of(process).blocks;
    if (const auto block = blocks.find(address); block != blocks.end() && block->second.time <= time) {
        end_block(process, blocks, block, time);
    }
}

bool HeapTracker::unmap(LiveProcess& process, Extent range, std::uint64_t time) {
    constexpr std::uint64_t page = 4 * kib;
    LiveHeap& heap = heap_of(process);
    range.end = (range.end + page - 1) / page * page;
    forget_names(heap, range);
    bool was_tracked = false;
    for (auto next = heap.mappings.from(range.begin); next != heap.mappings.end() && next->first < range.end;) {
        const auto [start, whole] = *next;
        if (whole.time > time) {
            ++next;
            continue;
        }
        was_tracked = true;
        next = end_block(process, heap.mappings, next, time);
        for (const Extent rest : {Extent{start, range.begin}, Extent{range.end, start + whole.size()}}) {
            if (rest.begin < rest.end) {
                LiveBlock kept{whole.allocation, whole.time, 0, whole.is_inherited};
                kept.allocation.size = rest.end - rest.begin;
                kept.allocation.address = kept.size() >= large_block_bytes ? rest.begin : 0;
                kept.allocation.microseconds = time / microsecond;
                write(HeapChange::kept, heap.mappings.emplace(rest.begin, kept).first->second, time);
            }
        }
    }
    return was_tracked;
}

void HeapTracker::name_range(LiveProcess& process, Extent range, const std::string& name) {
    LiveHeap& heap = heap_of(process);
    forget_names(heap, range);
    if (!name.empty() && range.begin < range.end) {
        heap.names.emplace(range.begin, NamedRange{range.end - range.begin, name});
    }
}

void HeapTracker::end_process(LiveProcess& process, std::uint64_t time) {
    if (process.heap && process.heap->any_thread != 0) {
        writer_.add(HeapEvent{.change = HeapChange::process_ended,
                              .thread = process.heap->any_thread,
                              .microseconds = time / microsecond});
    }
    process.heap = nullptr;
}

Id HeapTracker::block_region(LiveProcess& process, std::uint64_t address, LiveBlock& block, std::uint64_t death) {
    const HeapEvent& allocation = block.allocation;
    // The first few of their kind keep their bounds, by which their members can be told.
    const bool is_among_first = allocation.is_certain && allocation.interval != 0;
    if (block.size() < large_block_bytes && !allocation.is_mapping && !is_among_first) {
        Id& id = process.heap->small_regions[allocation.call];
        return id = id != 0
                        ? id
                        : catalogue_.add_region(process, {.kind = RegionKind::small_blocks, .call = allocation.call});
    }
    if (block.region == 0 || death != 0) {
        block.region = catalogue_.add_region(
            process, {.id = block.region,
                      .kind = allocation.is_mapping ? RegionKind::mapped_block : RegionKind::block,
                      .start = address,
                      .end = address + block.size(),
                      .call = allocation.call,
                      .birth = allocation.microseconds,
                      .death = death});
    }
    return block.region;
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
    for (auto block = heap.blocks.lower_bound(cell * cell_bytes);
         block != heap.blocks.end() && block->first / cell_bytes == cell; ++block) {
        if (const HeapEvent& allocation = block->second.allocation; !allocation.is_certain) {
            Neighbour& neighbour = neighbours[allocation.call];
            neighbour = {0, allocation.call, neighbour.blocks + 1, neighbour.seen_bytes + allocation.size,
                         neighbour.bytes +
                             static_cast<std::uint64_t>(static_cast<double>(allocation.size) / allocation.chance())};
            ++known.blocks;
        }
    }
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

Id HeapTracker::region_id(LiveProcess& process, std::uint64_t address, Extent& valid) {
    LiveHeap& heap = heap_of(process);
    if (const auto named = heap.names.find_around(address, valid.begin, valid.end); named != heap.names.end()) {
        NamedRange& range = named->second;
        return range.region = range.region != 0 ? range.region
                                                : catalogue_.add_region(process, {.kind = RegionKind::named_range,
                                                                                  .start = named->first,
                                                                                  .end = named->first + range.bytes,
                                                                                  .name = range.name});
    }
    for (Blocks* const blocks : {&heap.blocks, &heap.mappings}) {
        if (const auto block = blocks->find_around(address, valid.begin, valid.end); block != blocks->end()) {
            return block_region(process, block->first, block->second);
        }
    }
    return 0;
}

Id HeapTracker::neighbourhood_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid) {
    const std::uint64_t cell = address / cell_bytes;
    valid = {std::max(valid.begin, cell * cell_bytes), std::min(valid.end, (cell + 1) * cell_bytes)};
    return neighbourhood_region(process, cell, time);
}

} // namespace memsample
