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

    /// A BlockAccess in a form that needs no branch.
    struct Access {
        std::uint64_t displacement;
        std::uint32_t number;
        std::uint8_t base; ///< These count from 0, and mean nothing where their scale is 0.
        std::uint8_t index;
        std::uint8_t base_scale;
        std::uint8_t index_scale;
    };
    struct Exit {
        FourNumbers first_accesses;
        FourNumbers first_slots;
        std::size_t accesses;
        std::size_t values;
    };

    std::size_t decode_batch(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses);

    std::vector<Access> accesses_;
    std::vector<Exit> exits_;
    std::vector<std::uint16_t> route_; ///< the exit of each pass
    std::size_t passes_done_ = 0;
    ValueDecoder values_;
};

} // namespace memsample
