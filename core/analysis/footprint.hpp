#pragma once

#include "model/records.hpp"
#include "support/hash.hpp"

#include <optional>
#include <unordered_map>
#include <vector>

namespace memsample {

/// Estimates how much memory a set of samples was drawn from, by how often they repeat.
/// Its own memory is bounded, however many samples it is given.
class Footprint {
public:
    void add(std::uint64_t address) {
        low_ = std::min(low_, address);
        high_ = std::max(high_, address);
        for (std::size_t index = 0; index < granule_bits.size(); ++index) {
            const std::uint64_t hash = scramble(address >> granule_bits[index]);
            if (hash <= granules_[index].threshold) {
                granules_[index].count(hash);
            }
        }
    }

    /// Bytes, to the finest granule in which samples repeat; none if they are too few to tell.
    std::optional<std::uint64_t> estimate() const;
    /// From the lowest cache line seen to the end of the highest.
    std::uint64_t span() const { return low_ > high_ ? 0 : (high_ | 63) - (low_ & ~std::uint64_t{63}) + 1; }

private:
    static constexpr std::array<unsigned, 5> granule_bits{6, 12, 16, 21, 26};

    /// Visits to the granules whose hash is under a threshold, which falls as the table fills.
    struct Visits {
        std::uint64_t threshold = UINT64_MAX;
        std::unordered_map<std::uint64_t, std::uint64_t> counts;
        std::uint64_t last_hash = 0;
        std::uint64_t last_count = 0;

        void count(std::uint64_t hash);
    };

    std::array<Visits, granule_bits.size()> granules_;
    std::uint64_t low_ = UINT64_MAX;
    std::uint64_t high_ = 0;
};

/// `L1`, `L2`, ... for the smallest cache that holds `bytes`, or `RAM`. Empty if no caches are known.
std::string smallest_fit(const std::vector<Cache>& caches, std::uint64_t bytes);

} // namespace memsample
