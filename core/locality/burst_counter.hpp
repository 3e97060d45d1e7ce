#pragma once

#include "locality/line_stamps.hpp"
#include "model/distance.hpp"

#include <utility>

namespace memsample {

/// Exact distances and ages, for a few accesses among many. As in DistanceCounter, every touch takes the next stamp
/// and kills the line's old one. But here a touch does almost nothing else, and a measurement does the counting.
/// Stamps are never renumbered, so each touch takes a bit of memory for good.
class BurstCounter {
public:
    struct Reuse {
        std::uint64_t lines = 0; ///< Distance::infinite for a first touch
        std::uint64_t age = 0;   ///< in touches; for a first one, of the burst itself
    };

    /// An access that spans lines has the greatest of their distances, and the age of its first line.
    Reuse measure(std::uint64_t address, std::uint64_t size);

    /// For accesses whose distances are not wanted. Each has an `address` and a `size`.
    template <class Access> void touch_all(std::span<const Access> accesses) {
        places_.clear();
        for (const Access& access : accesses) {
            places_.push_back(stamps_.place_of(access.address / line_bytes));
            if (access.address % line_bytes + access.size > line_bytes) [[unlikely]] {
                add_further_lines(access.address, access.size);
            }
        }
        touch_places();
    }

    /// How many touches there were, and of how many different lines.
    std::uint64_t clock() const { return next_stamp_; }
    std::uint64_t lines() const { return lines_; }

private:
    void add_further_lines(std::uint64_t address, std::uint64_t size);
    void touch_places();
    std::uint64_t live_after(std::uint32_t stamp) const;

    LineStamps stamps_{nullptr};
    std::vector<std::uint32_t> places_; ///< of the stamps of the lines that are being touched
    std::vector<std::uint64_t> dead_;   ///< a bit for each stamp
    std::vector<std::uint32_t> dead_in_block_;
    std::uint32_t next_stamp_ = 1;
    std::uint64_t lines_ = 0;
};

} // namespace memsample
