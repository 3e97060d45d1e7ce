#include "convert/remapping.hpp"

namespace memsample {
namespace {

Unmapping copy_of(LiveProcess& process, std::uint64_t address) {
    Unmapping copy{.start = address};
    if (const Mapping* const mapping = process.space.find(address)) {
        copy.mappings.push_back(part_of(*mapping, {address, mapping->end}));
    }
    copy.heap.was_tracked = process.heap && process.heap->mappings.at(address) != nullptr;
    return copy;
}

} // namespace

Unmapping unmap_range(LiveProcess& process, HeapTracker& heaps, Extent range, std::uint64_t time) {
    // A table that grows by mremap and has a name for each row would otherwise cost the square of its length.
    constexpr std::size_t most_moved_names = 256;
    if (range.begin == range.end) {
        return copy_of(process, range.begin);
    }
    range = whole_pages(range);
    Unmapping unmapping{range.begin, process.space.remove(range, time), heaps.unmap(process, range, time)};
    for (const Mapping& mapping : unmapping.mappings) {
        process.shrink_large_region(mapping.region, range);
    }
    if (unmapping.heap.names.size() > most_moved_names) {
        unmapping.heap.names = {};
    }
    return unmapping;
}

void move_mappings(LiveProcess& process, HeapTracker& heaps, const Unmapping& source, Extent range,
                   std::uint64_t time) {
    range = whole_pages(range);
    if (range.begin == range.end) {
        return;
    }
    unmap_range(process, heaps, range, time);
    process.space.add_moved(source.mappings, source.start, range, time);
    const auto is_code_without_binary = [](const Mapping& mapping) {
        return mapping.code && !mapping.code->is_binary();
    };
    if (std::ranges::any_of(source.mappings, is_code_without_binary)) {
        process.copied_code.suspect(process.space, range, false);
    }
}

void move_names(LiveProcess& process, const Unmapping& source, Extent range, std::uint64_t time) {
    for (const NamedRange& named : source.heap.names) {
        const Extent moved{range.begin + (named.start - source.start),
                           std::min(range.begin + (named.end - source.start), range.end)};
        if (moved.begin < moved.end) {
            HeapTracker::name_range(process, moved, named.name, time);
        }
    }
}

void forget_displaced(LiveProcess& process, HeapTracker& heaps, const std::vector<Mapping>& displaced,
                      std::uint64_t time) {
    for (const Mapping& mapping : displaced) {
        process.shrink_large_region(mapping.region, {mapping.start, mapping.end});
        heaps.unmap(process, {mapping.start, mapping.end}, time);
    }
}

} // namespace memsample
