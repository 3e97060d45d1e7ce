#pragma once

#include "codec/count_up.hpp"
#include "codec/value_decoder.hpp"

namespace memsample {

/// Expands the passes that a BlockEncoder took into accesses. Anything can throw FormatError.
class BlockDecoder {
public:
    /// The bytes must outlive it.
    BlockDecoder(ByteReader reader, std::size_t sites, std::size_t rows);

    /// Writes whole passes, with at most `room` rows in all, and returns their rows.
    std::size_t decode(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses);

private:
    /// So many rows' values stay in the first-level cache.
    static constexpr std::size_t batch_rows = 512;
    static_assert(batch_rows >= max_block_accesses);

    struct Exit {
        FourNumbers first_slots;
        std::uint32_t first_access;
        std::uint16_t accesses;
        std::uint16_t values;
    };

    /// Passes that come again and again, with no surprise among their values.
    struct CalmLoop {
        std::size_t passes = 0; ///< of one round, as are its rows and slots
        std::size_t rows = 0;
        std::vector<std::uint16_t> slots;
        std::size_t rounds = 0;
    };

    /// The one that starts with the next pass. It has no rounds if there is none that is worth the search.
    CalmLoop find_calm_loop(std::size_t room) const;
    // These return the rows that they have written.
    std::size_t decode_loop(const CalmLoop& loop, std::uint32_t* numbers, std::uint64_t* addresses);
    /// `room` must be enough for the next pass.
    std::size_t decode_batch(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses);

    std::vector<AddressFormula> accesses_;
    std::vector<std::uint32_t> numbers_; ///< of their sites
    std::vector<Exit> exits_;
    std::vector<std::uint16_t> route_; ///< the exit of each pass
    std::size_t passes_done_ = 0;
    ValueDecoder values_;
    std::array<std::uint64_t, 2 * batch_rows + max_block_slots> batch_values_{};
};

} // namespace memsample
