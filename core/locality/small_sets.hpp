#pragma once

#include "locality/lru_sets.hpp"

#include <utility>

namespace memsample {

/// Does what LruSets does, for a small cache that mostly hits. A hit needs no search and moves nothing: a table tells
/// where its key was seen last, and each way has the time of its last use.
template <class Way> class SmallSets {
public:
    SmallSets(std::uint64_t entries, std::uint64_t ways)
        : ways_(std::clamp<std::uint64_t>(ways, 1, std::max<std::uint64_t>(entries, 1))),
          sets_(std::max<std::uint64_t>(entries / ways_, 1)), all_(sets_ * ways_), used_at_(all_.size()),
          hints_(std::bit_ceil(8 * all_.size())), hint_mask_(hints_.size() - 1) {}

    /// Counts as a use. Null if the key is not held, and now and then if it is.
    Way* find(std::uint64_t key) {
        const std::uint32_t way = hints_[key & hint_mask_];
        if (all_[way].key != key) {
            return nullptr;
        }
        used_at_[way] = ++clock_;
        return &all_[way];
    }

    /// Makes `key` the newest of its set.
    SetLookup<Way> touch(std::uint64_t place, std::uint64_t key) {
        if (Way* const held = find(key)) {
            return {*held, true, {}};
        }
        const std::uint64_t first = (std::has_single_bit(sets_) ? place & (sets_ - 1) : place % sets_) * ways_;
        // The way that holds the key counts as the oldest, so that one search with no branches finds either.
        std::uint64_t oldest = UINT64_MAX;
        for (std::uint64_t way = 0; way < ways_; ++way) {
            const std::uint64_t time =
                (used_at_[first + way] + 1) * static_cast<std::uint64_t>(all_[first + way].key != key);
            oldest = std::min(oldest, time << way_bits | way);
        }
        const std::uint64_t way = first + oldest % (1 << way_bits);
        hints_[key & hint_mask_] = static_cast<std::uint32_t>(way);
        used_at_[way] = ++clock_;
        if (all_[way].key == key) {
            return {all_[way], true, {}};
        }
        return {all_[way], false, std::exchange(all_[way], Way{key})};
    }

    std::span<Way> all() { return all_; }
    std::uint64_t memory_bytes() const {
        return all_.size() * (sizeof(Way) + sizeof clock_) + hints_.size() * sizeof hints_[0];
    }

private:
    static constexpr unsigned way_bits = 16;

    std::uint64_t ways_;
    std::uint64_t sets_;
    std::vector<Way> all_;
    std::vector<std::uint64_t> used_at_;
    std::vector<std::uint32_t> hints_;
    std::uint64_t hint_mask_;
    std::uint64_t clock_ = 0;
};

} // namespace memsample
