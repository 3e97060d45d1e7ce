#pragma once

#include "model/distance.hpp"
#include "support/units.hpp"

#include <array>
#include <vector>

namespace memsample {

/// Exact LRU stack distances for one thread's accesses. Every touch takes the next stamp, and kills the
/// line's old one; a distance is the number of live stamps after the old one. It takes about 5 bytes for
/// each line of the pages that were touched, however many accesses there are.
class DistanceCounter {
public:
    /// With ages, stamps are never renumbered, and each access takes another bit of memory.
    explicit DistanceCounter(bool keeps_ages = false);

    /// An access that spans lines has the greatest of their distances. A first touch has Distance::infinite.
    std::uint64_t measure(std::uint64_t address, std::uint64_t size);

    /// The same, for an access whose distance is not wanted.
    void touch(std::uint64_t address, std::uint64_t size) {
        const std::uint64_t first = address / line_bytes;
        restamp(stamp_of(first));
        for (std::uint64_t extra = extra_lines(address, size), line = first; extra > 0; --extra) {
            restamp(stamp_of(++line));
        }
    }

    /// How many accesses ago the line at `address` was touched, and how many there were in all. Only if it keeps ages.
    std::uint64_t age_of(std::uint64_t address) {
        const std::uint32_t stamp = stamp_of(address / line_bytes);
        return next_stamp_ - stamp;
    }
    std::uint64_t clock() const { return next_stamp_; }
    /// How many different lines have been touched.
    std::uint64_t lines() const { return lines_; }

private:
    static constexpr std::uint64_t page_lines = 64;
    static constexpr std::uint32_t group_stamps = 512;
    static constexpr std::uint32_t region_stamps = 32 * group_stamps;
    using Page = std::array<std::uint32_t, page_lines>; ///< stamps; 0 for an untouched line

    struct Slot {
        std::uint64_t page = UINT64_MAX;
        std::size_t index = 0;
    };

    static std::uint64_t extra_lines(std::uint64_t address, std::uint64_t size) {
        return (address % line_bytes + (size > 0 ? size - 1 : 0)) / line_bytes;
    }
    std::size_t home_of(std::uint64_t page) const { return page * 0x9e3779b97f4a7c15 >> slot_shift_; }

    std::uint32_t& stamp_of(std::uint64_t line) {
        if (next_stamp_ == capacity_) {
            keeps_ages_ ? grow(2 * std::uint64_t{capacity_}) : renumber();
        }

        const Slot& slot = slots_[home_of(line / page_lines)];
        return pages_[slot.page == line / page_lines ? slot.index : find_page(line / page_lines)][line % page_lines];
    }

    /// Stamp 0 is dead from the start, and lies before all others, so killing it again changes no distance.
    void restamp(std::uint32_t& stamp) {
        const std::uint32_t old = stamp;
        stamp = next_stamp_++;
        lines_ += old == 0 ? 1 : 0;
        dead_[old / 64] |= std::uint64_t{1} << old % 64;
        ++dead_in_group_[old / group_stamps];
        ++dead_in_region_[old / region_stamps];
    }

    std::size_t find_page(std::uint64_t page);
    std::uint64_t live_after(std::uint32_t stamp) const;
    void renumber();
    void grow(std::uint64_t stamps);

    std::vector<Slot> slots_;
    unsigned slot_shift_;
    std::vector<Page> pages_;
    std::vector<std::uint64_t> dead_; ///< a bit for each stamp
    std::vector<std::uint16_t> dead_in_group_;
    std::vector<std::uint16_t> dead_in_region_;
    std::uint32_t next_stamp_ = 1;
    std::uint32_t capacity_ = 1;
    bool keeps_ages_;
    std::uint64_t lines_ = 0;
};

} // namespace memsample
