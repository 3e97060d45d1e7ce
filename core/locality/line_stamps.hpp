#pragma once

#include "support/hash.hpp"
#include "support/memory_budget.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace memsample {

/// A number for each cache line, at first 0. Neighbouring lines lie together in a group, so a sweep seldom hashes anew.
///
/// The table of groups is written by hand because a trace asks it at every access: its first probe is one comparison.
/// With Boost's flat map, measuring distances takes two fifths longer.
class LineStamps {
    struct Slot;

public:
    /// The budget, if any, must outlive it.
    explicit LineStamps(MemoryBudget* budget) : account_(budget) {}

    /// Where a line's number is in `all`, which this may move. The place itself never changes.
    std::uint32_t place_of(std::uint64_t line) {
        const Slot& slot = slots_[home_of(line / group_lines)];
        const std::uint32_t first =
            slot.group == line / group_lines ? slot.first_place : find_group(line / group_lines);
        return first + static_cast<std::uint32_t>(line % group_lines);
    }

    /// The quick part of `place_of`, for a loop to keep in registers. It lasts until that is called.
    struct Finder {
        const Slot* slots;
        unsigned shift;

        /// False unless the line's group is in its home slot.
        bool find(std::uint64_t line, std::uint32_t& place) const {
            const Slot& slot = slots[line / group_lines * golden_ratio >> shift];
            place = slot.first_place + static_cast<std::uint32_t>(line % group_lines);
            return slot.group == line / group_lines;
        }
    };
    Finder finder() const { return {slots_.data(), slot_shift_}; }

    std::span<std::uint32_t> all() { return stamps_; }
    std::uint32_t& operator[](std::uint32_t place) { return stamps_[place]; }
    /// Takes no memory for a new line.
    std::uint32_t peek(std::uint64_t line) const;

private:
    static constexpr std::uint64_t group_lines = 64;
    static constexpr std::uint64_t no_group = UINT64_MAX;
    static constexpr unsigned first_slot_bits = 6;

    struct Slot {
        std::uint64_t group = no_group;
        std::uint32_t first_place = 0;
    };

    std::size_t home_of(std::uint64_t group) const { return group * golden_ratio >> slot_shift_; }
    std::size_t slot_for(std::uint64_t group) const;
    std::uint32_t find_group(std::uint64_t group);

    std::vector<Slot> slots_ = std::vector<Slot>(1 << first_slot_bits);
    unsigned slot_shift_ = 64 - first_slot_bits;
    std::vector<std::uint32_t> stamps_;
    MemoryBudget::Account account_;
};

} // namespace memsample
