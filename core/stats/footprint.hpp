#pragma once

#include "model/records.hpp"
#include "support/flat_map.hpp"

#include <optional>

#include <vector>

namespace memsample {

/// Estimates how much memory a set of samples was drawn from, by how often they repeat.
/// Its own memory is bounded, however many samples it is given.
class Footprint {
public:
    void add(std::uint64_t address) {
        constexpr std::size_t at_once = 1024;
        widen(address, address);
        waiting_.push_back(address);
        if (waiting_.size() == at_once) {
            visit_waiting();
        }
    }
    void add(std::uint64_t address, std::uint64_t times) { add_from(0, address, times); }
    /// For a page fault, which says nothing of the lines in its page.
    void add_page(std::uint64_t address) { add_from(1, address, 1); }

    /// The result is as if one had been given all the samples, in any order.
    void merge(const Footprint& other);

    /// Bytes, to the finest granule in which samples repeat; none if they are too few to tell.
    std::optional<std::uint64_t> estimate() const;

    struct Resolved {
        std::uint64_t bytes = 0;
        std::uint64_t seen_bytes = 0; ///< in the granules that samples did fall in
        std::uint64_t granule = 0;
        std::uint64_t low = 0; ///< with `high`, a 95% interval
        std::uint64_t high = 0;
        /// Some samples lie so far apart that their part of the memory is used too thinly to size, and may be far
        /// larger.
        bool has_thin_part = false;
    };
    /// The estimate, with what it rests on.
    std::optional<Resolved> resolve() const;
    /// What is in use at the least, in whole pages, however unevenly the samples fall.
    std::uint64_t least_in_pages() const;
    /// The bytes of the lines that draw the samples; 0 if too few of them repeat to tell.
    std::uint64_t typical_in_lines() const;
    /// From the lowest cache line seen to the end of the highest.
    std::uint64_t span() const { return low_ > high_ ? 0 : (high_ | 63) - (low_ & ~std::uint64_t{63}) + 1; }

private:
    static constexpr std::array<unsigned, 5> granule_bits{6, 12, 16, 21, 26};

    /// Visits to the granules of one size whose hash is under a threshold, which is halved whenever the table is full.
    ///
    /// While a table has all its granules, it stands for the coarser ones too, and those are worked out only when they
    /// are asked for. So a sample costs about one lookup, and not one for each size.
    struct Visits {
        static constexpr std::size_t most_granules = 2047;

        std::uint64_t threshold = UINT64_MAX;
        FlatMap<std::uint64_t, std::uint64_t> by_granule;

        bool has_all() const { return threshold == UINT64_MAX; }
        void lower_threshold(std::uint64_t lower);
        /// It passes nothing on to the coarser sizes.
        void add_if_kept(std::uint64_t granule, std::uint64_t times);
    };

    void add_from(std::size_t size, std::uint64_t address, std::uint64_t times) {
        widen(address, address);
        visit(size, address, times);
    }
    /// `size` is a place in `granule_bits`.
    void visit(std::size_t size, std::uint64_t address, std::uint64_t times);
    void visit_waiting();
    /// Gives all the visits of a size to the next one.
    void pass_on(std::size_t size);
    struct Census {
        double seen = 0;
        double once = 0;
        double twice = 0;
        double repeats = 0;
        double kept_fraction = 1;
    };
    Census census_at(std::size_t size) const;
    /// A copy in which every size has all its visits.
    Footprint worked_out() const;
    std::optional<Resolved> resolve_at(std::size_t size) const;
    /// Whether or not the samples repeat enough for it.
    Resolved estimate_at(std::size_t size, const Census& census) const;

    void widen(std::uint64_t low, std::uint64_t high) {
        low_ = std::min(low_, low);
        high_ = std::max(high_, high);
    }

    std::array<Visits, granule_bits.size()> granules_;
    /// Many objects' tables don't fit in a cache together, so each takes its addresses some at a time.
    std::vector<std::uint64_t> waiting_;
    std::uint64_t low_ = UINT64_MAX;
    std::uint64_t high_ = 0;
};

/// `L1`, `L2`, ... for the smallest cache that holds `bytes`, or `RAM`. Empty if no caches are known.
std::string smallest_fit(const std::vector<Cache>& caches, std::uint64_t bytes);

} // namespace memsample
