#pragma once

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
        std::uint32_t first_access;
        std::uint32_t first_slot;
        std::uint16_t accesses;
        std::uint16_t values;
    };

    std::size_t decode_batch(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses);

    std::vector<Access> accesses_;
    std::vector<Exit> exits_;
    ByteSpan route_; ///< the exits of the passes that are still to come
    ValueDecoder values_;
};

} // namespace memsample
