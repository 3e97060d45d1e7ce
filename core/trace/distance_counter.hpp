#pragma once

#include "model/distance.hpp"
#include "support/memory_budget.hpp"

#include <array>
#include <optional>
#include <vector>

namespace memsample {

enum class Keeps : std::uint8_t {
    distances,
    ages,  ///< too: stamps are never renumbered, and each access takes another bit of memory
    order, ///< too: the lines can be found by their depth, at about 40 bytes each
};

/// Exact LRU stack distances for one thread's accesses. Every touch takes the next stamp, and kills the
/// line's old one; a distance is the number of live stamps after the old one. It takes about 5 bytes for
/// each line of the pages that were touched, however many accesses there are.
class DistanceCounter {
public:
    /// The budget, if any, must outlive it.
    explicit DistanceCounter(Keeps keeps = Keeps::distances, MemoryBudget* budget = nullptr);

    /// An access that spans lines has the greatest of their distances. A first touch has Distance::infinite.
    std::uint64_t measure(std::uint64_t address, std::uint64_t size);

    /// The same, for an access whose distance is not wanted.
    void touch(std::uint64_t address, std::uint64_t size) {
        const std::uint64_t first = address / line_bytes;
        restamp(stamp_of(first), first);
        for (std::uint64_t extra = extra_lines(address, size), line = first; extra > 0; --extra) {
            ++line;
            restamp(stamp_of(line), line);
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

    bool has_line(std::uint64_t line) const;
    /// Of the lines from `first` to `last`, the one whose distance would be nearest to `depth`, if it is within
    /// about `reach` of that. Only if it keeps the order.
    std::optional<std::uint64_t> line_near(std::uint64_t depth, std::uint64_t first, std::uint64_t last,
                                           std::uint64_t reach) const;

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
            keeps_ == Keeps::ages ? grow(2 * std::uint64_t{capacity_}) : renumber();
        }

        const Slot& slot = slots_[home_of(line / page_lines)];
        return pages_[slot.page == line / page_lines ? slot.index : find_page(line / page_lines)][line % page_lines];
    }

    /// Stamp 0 is dead from the start, and lies before all others, so killing it again changes no distance.
    void restamp(std::uint32_t& stamp, std::uint64_t line) {
        if (keeps_ == Keeps::order) {
            line_of_stamp_[next_stamp_] = line;
        }
        const std::uint32_t old = stamp;
        stamp = next_stamp_++;
        lines_ += old == 0 ? 1 : 0;
        dead_[old / 64] |= std::uint64_t{1} << old % 64;
        ++dead_in_group_[old / group_stamps];
        ++dead_in_region_[old / region_stamps];
    }

    std::size_t slot_for(std::uint64_t page) const;
    std::uint32_t stamp_at(std::uint64_t depth) const;
    /// The nearest live stamp on either side; 0 if there is none.
    std::uint32_t live_before(std::uint32_t stamp) const;
    std::uint32_t live_behind(std::uint32_t stamp) const;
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
    Keeps keeps_;
    MemoryBudget::Account account_;
    std::vector<std::uint64_t> line_of_stamp_;
    std::uint64_t lines_ = 0;
};

} // namespace memsample
