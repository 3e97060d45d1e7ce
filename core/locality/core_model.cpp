#include "locality/core_model.hpp"

namespace memsample {
namespace {

/// The key of a way whose line another thread has written. Such a way is not free, and no line has that number.
constexpr std::uint64_t invalid_line = UINT64_MAX - 1;

} // namespace

SharedLevel::SharedLevel(const std::vector<Cache>& caches, bool has_threads) : writes_(has_threads ? 65521 : 0) {
    if (caches.size() > 2) {
        l3_.emplace(caches[2].size / line_bytes, caches[2].ways);
    }
}

CoreModel::CoreModel(const std::vector<Cache>& caches, const std::vector<Tlb>& tlbs, std::vector<Range> huge_pages,
                     std::shared_ptr<SharedLevel> shared)
    : l1_(caches.at(0).size / line_bytes, caches[0].ways), l2_(caches.at(1).size / line_bytes, caches[1].ways),
      small_tlbs_(levels_of(tlbs, false)), huge_tlbs_(levels_of(tlbs, true)), huge_pages_(std::move(huge_pages)),
      shared_(std::move(shared)), tracks_writes_(shared_ && !shared_->writes_.empty()),
      lost_lines_(tracks_writes_ ? 4096 : 0, UINT64_MAX) {}

CoreModel::TlbLevels CoreModel::levels_of(const std::vector<Tlb>& tlbs, bool of_huge_pages) {
    const Tlb first = tlb_at(tlbs, 1, of_huge_pages);
    const Tlb last = tlb_at(tlbs, 2, of_huge_pages);
    return {{first.entries, first.ways}, {last.entries, last.ways}};
}

void CoreModel::report_use(HeldLine& line) {
    if (std::uint32_t* const fate = std::exchange(line.fetched_by, nullptr)) {
        *fate |= static_cast<std::uint32_t>(std::popcount(line.used)) << Fate::used_bytes_shift;
    }
}

void CoreModel::settle() {
    std::ranges::for_each(l1_.all(), report_use);
}

void CoreModel::take_turn() {
    if (!tracks_writes_ || (turn_ != 0 && turn_ == shared_->turn_)) {
        return;
    }
    const auto drop_if_written = [this](auto& way) {
        if (way.key >= invalid_line) {
            return;
        }
        if (const SharedLevel::Write& write = shared_->last_write_near(way.key);
            write.line == way.key && write.turn > turn_) {
            lost_lines_[write.line % lost_lines_.size()] = std::exchange(way.key, invalid_line);
        }
    };
    std::ranges::for_each(l1_.all(), drop_if_written);
    std::ranges::for_each(l2_.all(), drop_if_written);
    turn_ = ++shared_->turn_;
}

/// An access across lines has the fate of the one that fared worst.
void CoreModel::touch_slowly(const Access& access, std::uint32_t* fate) {
    std::uint64_t line = access.address / line_bytes;
    std::uint64_t offset = access.address % line_bytes;
    // What is larger than a line, as a saved register state is, can't be aligned to one.
    const bool is_split = offset + access.size > line_bytes && access.size <= line_bytes;
    Fate worst;
    HeldLine* fetched = nullptr;
    for (std::uint64_t left = std::max<std::uint64_t>(access.size, 1); left > 0; ++line, offset = 0) {
        const std::uint64_t size = std::min(left, line_bytes - offset);
        left -= size;
        Fate own;
        HeldLine* const way = touch_line(line, bytes_at(offset, size), access, own);
        if (std::pair(own.caches_missed, own.tlbs_missed) > std::pair(worst.caches_missed, worst.tlbs_missed)) {
            worst = own;
            fetched = way;
        }
    }
    if (fate != nullptr) {
        worst.is_split = is_split;
        *fate = worst.pack();
        if (fetched != nullptr) {
            fetched->fetched_by = fate;
        }
    }
}

CoreModel::HeldLine* CoreModel::touch_line(std::uint64_t line, std::uint64_t bytes, const Access& access, Fate& fate) {
    if (access.is_store && tracks_writes_) {
        shared_->last_write_near(line) = {line, turn_};
    }
    const std::uint64_t address = line * line_bytes;
    const bool is_huge = !huge_pages_.empty() && any_touches(huge_pages_, address, address);
    const std::uint64_t page = page_of(line, is_huge);
    translate(page, is_huge, fate);

    auto lookup = l1_.touch(line, line);
    lookup.way.used |= bytes;
    lookup.way.is_huge = is_huge;
    if (lookup.is_hit) {
        return nullptr;
    }
    report_use(lookup.dropped);
    // Beyond L1 the physical address picks the set, and the kernel puts each page wherever it has room.
    const std::uint64_t page_lines = (is_huge ? huge_page_bytes : smallest_page_bytes) / line_bytes;
    fetch(line, (scramble(page) >> 24) * page_lines + (line & (page_lines - 1)), lookup.was_full(), fate);
    fate.was_prefetched = prefetchers_.foresee(line, access.instruction) && !fate.was_invalidated;
    fate.crowding = crowding_after(line);
    return &lookup.way;
}

void CoreModel::translate(std::uint64_t page, bool is_huge, Fate& fate) {
    TlbLevels& tlbs = tlbs_of(is_huge);
    // Real TLBs pick a set by a hash, so that even strides don't crowd a few of them.
    const std::uint64_t place = page ^ page >> 4 ^ page >> 8 ^ page >> 16;
    const auto first = tlbs.first.touch(place, page);
    if (first.is_hit) {
        return;
    }
    const auto last = tlbs.second.touch(place, page);
    fate.tlbs_missed = last.is_hit ? 1 : 2;
    fate.tlbs_surely_missed = !first.was_full() ? 0 : last.was_full() ? 2 : 1;
}

void CoreModel::fetch(std::uint64_t line, std::uint64_t place, bool l1_was_full, Fate& fate) {
    const auto note_miss = [&fate](bool is_sure) {
        fate.caches_surely_missed += is_sure && fate.caches_surely_missed == fate.caches_missed ? 1 : 0;
        ++fate.caches_missed;
    };
    if (tracks_writes_ && lost_lines_[line % lost_lines_.size()] == line) {
        lost_lines_[line % lost_lines_.size()] = UINT64_MAX;
        fate.was_invalidated = true;
    }
    note_miss(l1_was_full || fate.was_invalidated);
    for (LruSets<PlainWay>* const cache : {&l2_, shared_ && shared_->l3_ ? &*shared_->l3_ : nullptr}) {
        if (cache == nullptr) {
            return;
        }
        const auto lookup = cache->touch(place, line);
        if (lookup.is_hit) {
            return;
        }
        note_miss(lookup.was_full() || fate.was_invalidated);
    }
}

unsigned CoreModel::crowding_after(std::uint64_t line) {
    const auto place = static_cast<std::uint8_t>(line % times_at_place_.size());
    std::uint8_t& oldest = recent_places_[misses_ % recent_places_.size()];
    if (++misses_ > recent_places_.size()) {
        --times_at_place_[oldest];
    }
    oldest = place;
    // This rounds to the nearest power of two.
    const std::size_t times = std::size_t{++times_at_place_[place]} * 4 / 3;
    return static_cast<unsigned>(std::bit_width(times * times_at_place_.size() / recent_places_.size() / 2));
}

} // namespace memsample
