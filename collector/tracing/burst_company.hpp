#pragma once

#include "support/units.hpp"

#include <map>
#include <set>

namespace memsample {

/// Threads that run at once share the last cache. Their bursts seldom overlap, so their footprints are combined.
class BurstCompany {
public:
    /// The mebibytes that a burst's kept accesses fell in, each as its process and its number.
    using Footprint = std::set<std::pair<std::uint32_t, std::uint64_t>>;

    /// `sharers` is how many CPUs share that cache.
    explicit BurstCompany(std::uint32_t sharers) : sharers_(sharers) {}

    /// How many times its own footprint the thread and its company touch together, in percent.
    std::uint32_t percent_of_own(std::uint32_t tid, std::uint64_t time, Footprint footprint);

private:
    struct Latest {
        std::uint64_t time = 0;
        Footprint footprint;
    };

    std::uint32_t sharers_;
    std::map<std::uint32_t, Latest> latest_; ///< by tid
};

} // namespace memsample
