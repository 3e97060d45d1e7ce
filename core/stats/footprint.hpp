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
        add_line(address);
        add_page(address);
    }

    /// These two halves of `add` can be given apart. A page fault has only the second, as it says nothing of the lines
    /// in its page.
    void add_line(std::uint64_t address, std::uint64_t times = 1) {
        widen(address, address);
        granules_[0].add(address >> granule_bits[0], times);
    }
    void add_page(std::uint64_t address, std::uint64_t times = 1) {
        widen(address, address);
        for (std::size_t index = 1; index < granule_bits.size(); ++index) {
            granules_[index].add(address >> granule_bits[index], times);
        }
    }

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
    };
    /// The estimate, with what it rests on.
    std::optional<Resolved> resolve() const;
    /// From the lowest cache line seen to the end of the highest.
    std::uint64_t span() const { return low_ > high_ ? 0 : (high_ | 63) - (low_ & ~std::uint64_t{63}) + 1; }

private:
    static constexpr std::array<unsigned, 5> granule_bits{6, 12, 16, 21, 26};

    /// Visits to the granules whose hash is under a threshold, which is halved whenever the table is full.
    struct Visits {
        std::uint64_t threshold = UINT64_MAX;
        FlatMap<std::uint64_t, std::uint64_t> by_hash;

        void add(std::uint64_t granule, std::uint64_t times) { add_hash(scramble(granule), times); }
        void add_hash(std::uint64_t hash, std::uint64_t times) {
            constexpr std::size_t most_granules = 2047;
            if (hash <= threshold) {
                by_hash[hash] += times;
                while (by_hash.size() > most_granules) {
                    lower_threshold(threshold / 2);
                }
            }
        }
        void lower_threshold(std::uint64_t lower);
    };

    void widen(std::uint64_t low, std::uint64_t high) {
        low_ = std::min(low_, low);
        high_ = std::max(high_, high);
    }

    std::array<Visits, granule_bits.size()> granules_;
    std::uint64_t low_ = UINT64_MAX;
    std::uint64_t high_ = 0;
};

/// `L1`, `L2`, ... for the smallest cache that holds `bytes`, or `RAM`. Empty if no caches are known.
std::string smallest_fit(const std::vector<Cache>& caches, std::uint64_t bytes);

} // namespace memsample
