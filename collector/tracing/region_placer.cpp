#include "tracing/region_placer.hpp"

namespace memsample {
namespace {

bool covers(const Converter::DataSpot& spot, std::uint64_t start, std::uint64_t bytes) {
    return spot.start <= start && start < spot.end && spot.end - start >= bytes;
}

} // namespace

void RegionPlacer::note_change(std::uint32_t pid, Extent range) {
    constexpr std::size_t most_kept = 64;
    if (range.begin >= range.end) {
        return;
    }
    changes_.push_back({pid, range});
    if (changes_.size() > most_kept) {
        changes_.pop_front();
        ++changes_before_;
    }
}

void RegionPlacer::turn_to(View& view, const Subject& subject) {
    constexpr std::uint64_t most_forgotten_bytes = 4 * cell_bytes;
    const auto take_salt = [&] {
        const std::uint64_t salt = scramble(view.number);
        turn_ += std::exchange(salt_, salt) != salt ? 1 : 0;
    };
    subject_ = subject;
    if (view.changes_seen < changes_before_) {
        view = new_view();
    }
    take_salt();
    while (view.changes_seen < changes_before_ + changes_.size()) {
        const Change& change = changes_[view.changes_seen++ - changes_before_];
        if (change.pid != 0 && change.pid != subject.pid) {
            continue;
        }
        if (change.range.end - change.range.begin <= most_forgotten_bytes) {
            forget(change.range);
        } else {
            view = new_view();
            take_salt();
        }
    }
}

void RegionPlacer::forget(Extent range) {
    ++turn_;
    for (std::uint64_t page = page_start(range.begin); page < range.end; page += smallest_page_bytes) {
        if (ready_pages().hold(page, page)) {
            pages_[(page / smallest_page_bytes + salt_) % page_count] = 0;
        }
        if (page <= range.begin || page % cell_bytes == 0) {
            cell_of(page) = {};
        }
    }
}

void RegionPlacer::set_ready(std::uint64_t page) {
    const std::uint64_t key = page / smallest_page_bytes + salt_;
    pages_[key % page_count] = key;
}

void RegionPlacer::name_variables(Id image, std::uint64_t base, std::uint64_t page) {
    auto& named = named_pages_[{image, (page - base) / cell_bytes}];
    const std::size_t index = (page - base) % cell_bytes / smallest_page_bytes;
    if (!named[index]) {
        named[index] = true;
        converter_.name_variables(subject_.pid, {page, page + smallest_page_bytes});
    }
}

Converter::DataSpot RegionPlacer::look_up(std::uint64_t address) {
    const Converter::DataSpot spot =
        converter_.region_at(subject_.pid, subject_.end_time, address, subject_.start_time);
    subject_.chunk->place(spot.start, spot.end, spot.region);
    if (spot.image != nullptr) {
        name_variables(spot.image->id, spot.base, page_start(address));
    }
    return spot;
}

void RegionPlacer::place_whole_page(std::uint64_t page) {
    constexpr std::size_t most_regions = 512;
    if (subject_.chunk->head().placements.size() + most_regions + 2 * ChunkEncoder::room > max_placements) {
        return;
    }
    std::uint64_t address = page;
    for (std::size_t regions = 0; address - page < smallest_page_bytes; ++regions) {
        if (regions == most_regions) {
            return;
        }
        address = std::max(look_up(address).end, address + 1);
    }
    set_ready(page);
}

void RegionPlacer::place_in_unready_page(std::uint64_t address) {
    // A page with many small blocks is worth all their placements only if it is busy.
    constexpr std::uint32_t busy_hits = 16;
    // One lookup makes the pages around it ready too, as far as they are of its region.
    constexpr std::uint64_t group_bytes = 32 * smallest_page_bytes;
    const std::uint64_t page = page_start(address);
    const std::uint64_t cell_key = address / cell_bytes + salt_;
    if (const Cell& cell = cell_of(address); cell.key == cell_key) {
        if (cell.image != 0) {
            name_variables(cell.image, cell.base, page);
        }
        set_ready(page);
        return;
    }
    Fragment& fragment = fragments_[(address / 64 ^ address / smallest_page_bytes) % fragments_.size()];
    if (fragment.turn == turn_ && address - fragment.start < fragment.end - fragment.start) {
        if (++fragment.hits == busy_hits) {
            place_whole_page(page);
        }
        return;
    }
    const Converter::DataSpot spot = look_up(address);
    if (!covers(spot, page, smallest_page_bytes)) {
        fragment = {turn_, std::max(spot.start, page),
                    spot.end - page < smallest_page_bytes ? spot.end : page + smallest_page_bytes};
    }
    if (covers(spot, address / cell_bytes * cell_bytes, cell_bytes)) {
        cell_of(address) = {cell_key, spot.image != nullptr ? spot.image->id : 0, spot.base};
    }
    // A binary's variables are named only in the pages that are touched.
    const std::uint64_t bytes = spot.image != nullptr ? smallest_page_bytes : group_bytes;
    for (std::uint64_t offset = 0; offset < bytes; offset += smallest_page_bytes) {
        if (const std::uint64_t near = address / bytes * bytes + offset; covers(spot, near, smallest_page_bytes)) {
            set_ready(near);
        }
    }
}

} // namespace memsample
