#pragma once

#include "model/heap_records.hpp"

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

namespace memsample {

struct LiveBlock {
    HeapEvent allocation; ///< its address is there only if it is large
    std::uint64_t time = 0;
    Id region = 0; ///< of a large one, from its first sample on
    bool is_inherited = false;
    bool has_owner = false;

    std::uint64_t size() const { return allocation.size; }
};

struct NamedRange {
    std::uint64_t bytes = 0;
    std::string name;
    Id region = 0;

    std::uint64_t size() const { return bytes; }
};

/// Ranges that don't overlap, by their start.
template <class Item> struct RangeMap : std::map<std::uint64_t, Item> {
    /// The first one that ends after `address`.
    auto from(std::uint64_t address) {
        const auto after = this->upper_bound(address);
        return after != this->begin() && address - std::prev(after)->first < std::prev(after)->second.size()
                   ? std::prev(after)
                   : after;
    }

    /// The one at `address`, or else the end. Narrows `start` and `end` to where that answer holds.
    auto find_around(std::uint64_t address, std::uint64_t& start, std::uint64_t& end) {
        const auto next = from(address);
        if (next != this->end() && next->first <= address) {
            start = std::max(start, next->first);
            end = std::min(end, next->first + next->second.size());
            return next;
        }
        end = next != this->end() ? std::min(end, next->first) : end;
        start =
            next != this->begin() ? std::max(start, std::prev(next)->first + std::prev(next)->second.size()) : start;
        return this->end();
    }
};

/// One process's tracked blocks, as of the last note.
struct LiveHeap {
    /// What was last written of the drawn blocks in one cell of the address space.
    struct Neighbourhood {
        Id region = 0;
        std::uint64_t time = 0;
        std::uint64_t blocks = 0;
        std::uint64_t changes = 0; ///< since
    };

    RangeMap<LiveBlock> blocks;
    RangeMap<LiveBlock> mappings; ///< a pool's blocks can lie within one
    RangeMap<NamedRange> names;
    std::unordered_map<std::uint64_t, Neighbourhood> neighbourhoods;
    std::unordered_map<Id, Id> small_regions; ///< by call
    Id any_thread = 0;                        ///< that has allocated
    std::set<std::uint32_t> unmapping_tids;   ///< whose last unmapping was of tracked memory

    /// Most forks lead straight to an exec, so a child copies its parent's blocks only once it needs them.
    std::shared_ptr<LiveHeap> parent;
    std::uint64_t forked_at = 0;
    void inherit();
};

} // namespace memsample
