#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace memsample {

/// A way that holds nothing but its key.
struct PlainWay {
    std::uint64_t key = UINT64_MAX;
};

template <class Way> struct SetLookup {
    Way& way; ///< that now holds the key
    bool is_hit;
    Way dropped;

    bool was_full() const { return dropped.key != UINT64_MAX; }
};

/// A set-associative cache of lines or pages, which drops what was used least recently. A `Way` has a `key`, which is
/// all ones while it is free.
template <class Way> class LruSets {
public:
    LruSets(std::uint64_t entries, std::uint64_t ways)
        : ways_(std::clamp<std::uint64_t>(ways, 1, std::max<std::uint64_t>(entries, 1))),
          sets_(std::max<std::uint64_t>(entries / ways_, 1)), has_mask_(std::has_single_bit(sets_)),
          all_(sets_ * ways_) {}

    /// The way that was used last, in the set that `place` picks.
    Way& newest(std::uint64_t place) { return all_[(has_mask_ ? place & (sets_ - 1) : place % sets_) * ways_]; }

    /// Makes `key` the newest of its set.
    SetLookup<Way> touch(std::uint64_t place, std::uint64_t key) {
        Way* const set = &newest(place);
        Way moved = set[0];
        for (std::uint64_t way = 1; way < ways_ && moved.key != key; ++way) {
            std::swap(moved, set[way]);
        }
        const bool is_hit = moved.key == key;
        set[0] = is_hit ? moved : Way{key};
        return {set[0], is_hit, is_hit ? Way{} : moved};
    }

    std::span<Way> all() { return all_; }
    std::uint64_t memory_bytes() const { return all_.size() * sizeof(Way); }

private:
    std::uint64_t ways_;
    std::uint64_t sets_;
    bool has_mask_;
    std::vector<Way> all_;
};

} // namespace memsample
