#pragma once

#include "scan/batch.hpp"

#include <memory>

namespace memsample {

/// Folds a trace's repeats. Most instructions touch the line that they touched last, as on the stack or in a sweep.
/// Such an access only adds to the count of the earlier one's row, which leaves sums a fraction of the work.
///
/// The accesses of a row have the same site, line, region and object. Its address and distance are those of the first,
/// and so is its fate. The others are plain hits in L1, at a near distance. Rows come in the order of their first
/// accesses.
class RepeatFolder {
public:
    explicit RepeatFolder(const ObjectMap& objects) : objects_(objects) {}

    /// Whether all rows of the chunk have true addresses, and weigh 1.
    static bool can_fold(const Tables& tables, const DecodedChunk& chunk);

    /// It folds only what all of `needs` allow. Those and the chunk must outlive their use.
    void start(const DecodedChunk& chunk, std::vector<const Needs*> needs);

    /// Folds the rows from `row` on, but none from `end_row` on, and moves `row` past them. Calls must go forward. All
    /// rows get the time of the first. The result lasts until the next call.
    const Rows& fold(std::size_t& row, std::size_t end_row);
    ColumnView objects() const { return ColumnView(folded_->objects).first(rows_.size); }

private:
    static constexpr std::uint32_t no_row = RowCutter::most_rows;

    struct alignas(64) SiteState {
        // These are of its open row, which takes in `size` addresses from `start` on.
        std::uint64_t start = 0;
        std::uint32_t size = 0;
        std::uint32_t repeats = 0;
        std::uint32_t row = no_row;

        Id site = 0;
        Id region = 0;
        Id object = 0;
        Range spot{0, 0}; ///< the addresses around the last one that have this region and object; none while closed
        std::uint32_t bytes_in_line = 0; ///< a mask of the bits in which the addresses of a row may differ
        std::uint32_t region_hint = 0;
    };

    /// The columns that differ from row to row. They lie together, so that one register finds them all.
    struct Folded {
        using Values = std::array<std::uint64_t, no_row + 1>;
        Values sites, regions, objects, addresses, distances, fates, repeats;
    };

    template <bool HasDistances> std::size_t fold_until_full(std::size_t row, std::size_t end_row);
    void find_spot(SiteState& state, std::uint64_t address);
    void close_rows();

    const ObjectMap& objects_;
    const DecodedChunk::Trace* trace_ = nullptr;
    std::vector<const Needs*> needs_;
    std::uint32_t nearest_ = 1; ///< A distance below this is near.
    std::optional<RowRegions> regions_;
    std::vector<SiteState> states_;       ///< by the sites' numbers
    std::vector<SiteState*> open_states_; ///< those with an open row

    Rows rows_;
    std::unique_ptr<Folded> folded_;
    SampleColumns constants_;
};

} // namespace memsample
