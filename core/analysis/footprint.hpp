#pragma once

#include "model/records.hpp"
#include "support/hash.hpp"

#include <optional>

#include <vector>

namespace memsample {

/// Estimates how much memory a set of samples was drawn from, by how often they repeat.
/// Its own memory is bounded, however many samples it is given.
class Footprint {
public:
    void add(std::uint64_t address) {
        granules_[0].add(address >> granule_bits[0]);
        add_page(address);
    }
    /// For a page fault, which says nothing of the lines in its page.
    void add_page(std::uint64_t address) {
        low_ = std::min(low_, address);
        high_ = std::max(high_, address);
        for (std::size_t index = 1; index < granule_bits.size(); ++index) {
            granules_[index].add(address >> granule_bits[index]);
        }
    }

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

    /// Visits to the granules whose hash is under a threshold, which falls as the table fills.
    struct Visits {
        struct Slot {
            std::uint64_t hash = 0;
            std::uint64_t count = 0; ///< 0 if the slot is free
        };

        std::uint64_t threshold = UINT64_MAX;
        std::vector<Slot> slots; ///< open addressing, at most half full
        std::size_t used = 0;
        std::uint64_t last_granule = UINT64_MAX;
        Slot* last_slot = nullptr; ///< null if that granule is not counted

        Visits() = default;
        Visits(Visits&&) = default;
        Visits& operator=(Visits&&) = default;

        void add(std::uint64_t granule) {
            if (granule != last_granule) {
                last_granule = granule;
                const std::uint64_t hash = scramble(granule);
                last_slot = hash <= threshold ? slot_for(hash) : nullptr;
            }
            if (last_slot != nullptr) {
                ++last_slot->count;
            }
        }
        /// Null if making room has put the hash above the threshold.
        Slot* slot_for(std::uint64_t hash);
        void make_room();
        Slot& probe(std::uint64_t hash);
    };

    std::array<Visits, granule_bits.size()> granules_;
    std::uint64_t low_ = UINT64_MAX;
    std::uint64_t high_ = 0;
};

/// `L1`, `L2`, ... for the smallest cache that holds `bytes`, or `RAM`. Empty if no caches are known.
std::string smallest_fit(const std::vector<Cache>& caches, std::uint64_t bytes);

} // namespace memsample
