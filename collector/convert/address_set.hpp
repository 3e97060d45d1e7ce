#pragma once

#include "convert/range_tree.hpp"
#include "support/page_size.hpp"

namespace memsample {

/// A set of addresses, kept as its unbroken runs. A copy takes constant time.
class AddressSet {
public:
    void add(Extent range) {
        if (const Run* const below = runs_.at(range.begin - 1)) {
            range.begin = below->start;
        }
        if (const Run* const above = runs_.at(range.end)) {
            range.end = above->end;
        }
        runs_.clear(range);
        runs_.insert({range.begin, range.end});
    }

    void remove(Extent range) { runs_.clear(range); }

    /// The run that holds `address`; empty if it isn't in the set.
    Extent run_at(std::uint64_t address) const {
        const Run* const run = runs_.at(address);
        return run != nullptr ? Extent{run->start, run->end} : Extent{address, address};
    }

    /// Also narrows `valid` to the addresses that have the same answer.
    bool contains(std::uint64_t address, Extent& valid) const { return runs_.at(address, valid) != nullptr; }

    template <class Visit> void for_each_run(Visit visit) const {
        runs_.for_each_in({0, UINT64_MAX}, [&](const Run& run) { visit(Extent{run.start, run.end}); });
    }

private:
    struct Run {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
    };

    RangeTree<Run> runs_;
};

/// The pages that `range` touches.
inline Extent whole_pages(Extent range) {
    return {page_start(range.begin), page_ceiling(range.end)};
}

} // namespace memsample
