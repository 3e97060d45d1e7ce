#pragma once

// The sizes of a machine's caches and TLBs, as its model uses them.

#include "model/tables.hpp"
#include "support/units.hpp"

#include <string>

namespace memsample {

/// A cache that the user asks about, in place of the machine's.
struct ChosenCache {
    static constexpr std::uint32_t fully_associative = UINT32_MAX;
    static constexpr std::uint32_t usual_ways = 8;

    std::uint64_t bytes = 0; ///< 0 if none was chosen
    std::uint32_t ways = 0;  ///< 0 until a default is filled in

    bool has_sets() const { return ways != 0 && ways < bytes / line_bytes; }
    /// Like `1 MiB, 8-way`.
    std::string describe() const;
};

/// `SIZE`, `SIZE:WAYS` or `SIZE:full`.
ChosenCache parse_cache(std::string_view text);
/// Where it has no ways, it gets those of the cache whose size is nearest.
ChosenCache with_ways_of_nearest(ChosenCache chosen, const std::vector<Cache>& caches);

/// Whether enough is known of the caches to model their sets. Sessions of earlier releases lack the ways.
bool has_known_sets(const std::vector<Cache>& caches);
/// Each gives a typical one where the machine's is not known.
Cache cache_at(const std::vector<Cache>& caches, std::uint32_t level);
Tlb tlb_at(const std::vector<Tlb>& tlbs, std::uint32_t level, bool of_huge_pages);

} // namespace memsample
