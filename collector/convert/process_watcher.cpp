#include "convert/process_watcher.hpp"

#include "os/clock.hpp"
#include "profile/code_map.hpp"

namespace memsample {
namespace {

/// The large block that starts at `pointer`, or just before it; null if there is none.
const LiveBlock* block_at(const LiveHeap& heap, std::uint64_t pointer) {
    constexpr std::uint64_t alignment_room = 4 * kib;
    for (const RangeTree<LiveBlock>* const blocks : {&heap.blocks, &heap.mappings}) {
        if (const LiveBlock* const found = blocks->at(pointer);
            found != nullptr && pointer - found->start <= alignment_room && found->size() >= large_block_bytes) {
            return found;
        }
    }
    return nullptr;
}

} // namespace

void ProcessWatcher::Backoff::restart(std::uint64_t time, std::uint64_t first_wait) {
    wait = first_wait;
    due = std::min(due, std::max(time + first_wait, not_before));
}

void ProcessWatcher::Backoff::put_off(std::uint64_t cost, std::uint64_t growth_divisor) {
    constexpr std::uint64_t longest_wait = 30 * second;
    // Looking takes the process's mmap lock.
    constexpr std::uint64_t rest_for_work = 100;
    const std::uint64_t end = now();
    not_before = end + rest_for_work * cost;
    wait = std::min(wait + wait / growth_divisor, longest_wait);
    due = std::max(end + wait, not_before);
}

void ProcessWatcher::note_large_block(std::uint32_t pid, std::uint64_t time) {
    watched_[pid].owners.restart(time, 5 * millisecond);
}

void ProcessWatcher::note_large_regions(std::uint32_t pid, std::uint64_t time) {
    watched_[pid].pages.restart(time, 50 * millisecond);
}

/// As offsets, with near ones joined. Arrays are left alone: reading them would cost too much.
const std::vector<Extent>& ProcessWatcher::small_variables(CodeFile& image) {
    constexpr std::uint64_t largest = 4 * kib;
    constexpr std::uint64_t most_bytes = mib;
    return small_variables_.get({catalogue_.module_id(image)}, [&] {
        std::vector<Extent> extents;
        const Segment& data = image.elf()->segments().back();
        const SymbolTable symbols({image.elf()});
        std::uint64_t bytes = 0;
        for (const Symbol& symbol : symbols.variables.between(data.address, data.address + data.memory_size)) {
            const std::uint64_t offset =
                (symbol.address - static_cast<std::uint64_t>(image.files()->module.code_shift)) / 8 * 8;
            if (symbol.size < 8 || symbol.size > largest || bytes > most_bytes) {
                continue;
            }
            if (extents.empty() || offset > extents.back().end + 64) {
                extents.push_back({offset, offset});
            }
            bytes += symbol.size;
            extents.back().end = std::max(extents.back().end, offset + symbol.size);
        }
        return extents;
    });
}

void ProcessWatcher::find_owners(LiveProcess& process, Watched& watched) {
    for (const Mapping& code : process.space.binary_code_mappings()) {
        const std::string& path = code.code->files()->module.path;
        if (code.code->elf() == nullptr || code.code->elf()->segments().empty() || is_system_library(path)) {
            continue;
        }
        for (const Extent& extent : small_variables(*code.code)) {
            const Bytes bytes = surroundings_.read_memory(process.record.pid, code.code_base() + extent.begin,
                                                          extent.end - extent.begin);
            for (ByteReader reader(bytes); reader.rest().size() >= 8;) {
                const std::uint64_t offset = extent.begin + bytes.size() - reader.rest().size();
                const std::uint64_t pointer = reader.u64("pointer");
                const LiveBlock* const block = pointer != 0 ? block_at(*process.heap, pointer) : nullptr;
                if (block == nullptr || block->has_owner) {
                    continue;
                }
                const HeapEvent& allocation = block->allocation;
                if (Sighting& best = watched.sightings[allocation.address];
                    !best.image || (!best.is_exact && pointer == allocation.address)) {
                    best = {{allocation.address, allocation.microseconds, code.code->files()->module.id,
                             static_cast<std::int64_t>(offset)},
                            code.code,
                            pointer == allocation.address};
                }
            }
        }
    }
    watched.seen_at = now();
}

void ProcessWatcher::confirm_owners(LiveProcess& process, Watched& watched) {
    for (const auto& [address, sighting] : std::exchange(watched.sightings, {})) {
        const LiveBlock* const block = process.heap ? block_at(*process.heap, address) : nullptr;
        if (block != nullptr && block->allocation.microseconds != sighting.owner.birth &&
            block->time < watched.seen_at) {
            continue;
        }
        if (block != nullptr) {
            RangeTree<LiveBlock>& blocks = block->allocation.is_mapping ? process.heap->mappings : process.heap->blocks;
            blocks.edit(block->start)->has_owner = block->allocation.microseconds == sighting.owner.birth;
        }
        writer_.add(sighting.owner);
        catalogue_.name_data(*sighting.image, sighting.owner.offset);
    }
}

void ProcessWatcher::measure_pages(LiveProcess& process) {
    const std::vector<MappedPages> mappings = surroundings_.mapped_pages(process.record.pid);
    // A process that has gone has no mappings, but its last bursts are still to come.
    if (!mappings.empty()) {
        process.huge_pages.clear();
    }
    for (const MappedPages& mapping : mappings) {
        if (2 * mapping.huge_bytes > mapping.resident_bytes) {
            process.huge_pages.push_back({mapping.start, mapping.end});
        }
    }
    for (const auto& [id, extent] : process.large_regions) {
        Residency residency{.id = id, .time = now()};
        for (auto mapping = std::ranges::upper_bound(mappings, extent.begin, {}, &MappedPages::end);
             mapping != mappings.end() && mapping->start < extent.end; ++mapping) {
            const double share = ratio(std::min(mapping->end, extent.end) - std::max(mapping->start, extent.begin),
                                       mapping->end - mapping->start);
            residency.resident_bytes +=
                static_cast<std::uint64_t>(share * static_cast<double>(mapping->resident_bytes));
            residency.huge_bytes += static_cast<std::uint64_t>(share * static_cast<double>(mapping->huge_bytes));
        }
        if (residency.resident_bytes > 0) {
            writer_.add(residency);
        }
    }
}

void ProcessWatcher::look(std::uint64_t horizon) {
    for (auto next = watched_.begin(); next != watched_.end();) {
        auto& [pid, watched] = *next;
        LiveProcess* const process = processes_.find(pid);
        const bool is_running = processes_.is_running(pid);
        if (process != nullptr && (horizon >= watched.seen_at || !is_running)) {
            confirm_owners(*process, watched);
        }
        if (!is_running) {
            next = watched_.erase(next);
            continue;
        }
        if (now() >= watched.owners.due && process->heap && watched.sightings.empty()) {
            const std::uint64_t reading = now(CLOCK_THREAD_CPUTIME_ID);
            find_owners(*process, watched);
            watched.owners.put_off(now(CLOCK_THREAD_CPUTIME_ID) - reading, 1);
        }
        if (now() >= std::max(watched.pages.due, all_pages_.not_before)) {
            const std::uint64_t reading = now(CLOCK_THREAD_CPUTIME_ID);
            measure_pages(*process);
            const std::uint64_t cost = now(CLOCK_THREAD_CPUTIME_ID) - reading;
            watched.pages.put_off(cost, 3);
            all_pages_.put_off(cost / 2, 1);
        }
        ++next;
    }
}

} // namespace memsample
