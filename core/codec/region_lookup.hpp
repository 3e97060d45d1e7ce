#pragma once

#include "codec/trace_head.hpp"

#include <span>

namespace memsample {

/// The region of each address, as the placements so far have it.
class RegionLookup {
public:
    /// False if nothing changes.
    bool place(const Placement& placement);

    /// The range around an address that has one region. Where none is placed, that is the address alone, in region 0.
    /// `hint` is any number at first, and makes the next call quick if that is for the same range.
    Placement placement_at(std::uint64_t address, std::uint32_t& hint) const {
        if (hint >= ranges_.size() || address - ranges_[hint].start >= ranges_[hint].end - ranges_[hint].start) {
            hint = first_ending_after(address);
            if (hint == ranges_.size() || address < ranges_[hint].start) {
                return {0, address, address + 1, 0};
            }
        }
        return ranges_[hint];
    }
    Id find(std::uint64_t address, std::uint32_t& hint) const { return placement_at(address, hint).region; }

private:
    std::uint32_t first_ending_after(std::uint64_t address) const;

    std::vector<Placement> ranges_; ///< in order, and apart
};

/// Finds the regions of a chunk's rows, which it must be given in their order.
class RowRegions {
public:
    /// The head must outlive it.
    explicit RowRegions(const TraceHead& head) : placements_(head.placements), hints_(head.sites.size()) {}

    /// `numbers` and `addresses` are those of the whole chunk. `regions` gets those of the rows from `first_row` on.
    template <class Region>
    void find(std::span<const std::uint32_t> numbers, std::span<const std::uint64_t> addresses, std::size_t first_row,
              std::span<Region> regions) {
        const std::size_t end_row = first_row + regions.size();
        for (std::size_t row = first_row; row < end_row;) {
            for (const std::size_t end = std::min(place_up_to(row), end_row); row < end; ++row) {
                regions[row - first_row] = lookup_.find(addresses[row], hints_[numbers[row]]);
            }
        }
    }

    /// Takes the placements that hold at this row, and returns the row of the next.
    std::size_t place_up_to(std::size_t row);
    const RegionLookup& lookup() const { return lookup_; }

private:
    std::span<const Placement> placements_; ///< that are still to come
    RegionLookup lookup_;
    std::vector<std::uint32_t> hints_; ///< by the sites' numbers
};

} // namespace memsample
