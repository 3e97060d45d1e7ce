#pragma once

// The code behind a chunk that is encoded by blocks. A block is a list of accesses, and a thread leaves it after some
// of them, by an exit. One pass through it has a few values, which are those of address registers, and each of its
// addresses follows from one or two of them.

#include "support/bytes.hpp"

#include <algorithm>

namespace memsample {

inline constexpr std::size_t max_block_accesses = 255;
inline constexpr std::size_t max_block_slots = 255;
/// A chunk has at most so many blocks, exits, accesses of blocks, and slots. So 16 bits can number each.
inline constexpr std::size_t max_chunk_items = 65'000;

/// The processor's 16, and one more for values that are no register's.
inline constexpr std::uint8_t slot_registers = 17;
inline constexpr std::uint8_t not_a_register = slot_registers - 1;

struct BlockAccess {
    std::uint64_t displacement = 0;
    std::uint32_t number = 0; ///< its site's, in the chunk
    /// Which of the pass's values these are, counted from 1. They are 0 where there is none.
    std::uint8_t base = 0;
    std::uint8_t index = 0;
    std::uint8_t scale = 1; ///< of the index
};

/// An access's address, in a form that needs no branch. It always reads two values, even for a pass that has none.
struct AddressFormula {
    std::uint64_t displacement = 0;
    std::uint8_t base = 0; ///< These count from 0.
    std::uint8_t index = 0;
    std::int16_t scale = -1;

    static AddressFormula of(const BlockAccess& access) {
        // With no base, the index stands in for it, and the scale takes it away again.
        const int index = std::max<int>(access.index != 0 ? access.index : access.base, 1) - 1;
        return {access.displacement, static_cast<std::uint8_t>(access.base != 0 ? access.base - 1 : index),
                static_cast<std::uint8_t>(index),
                static_cast<std::int16_t>((access.index != 0 ? access.scale : 0) - (access.base == 0 ? 1 : 0))};
    }
    std::uint64_t with(const std::uint64_t* values) const {
        return values[base] + values[index] * static_cast<std::uint64_t>(std::int64_t{scale}) + displacement;
    }
};

struct TraceBlock {
    std::vector<BlockAccess> accesses;
    /// A slot is the place of one value in a block. The block's slots have consecutive numbers.
    std::uint32_t first_slot = 0;
    std::uint8_t slots = 0;
};

struct BlockExit {
    std::uint32_t block = 0;
    std::uint32_t first_slot = 0; ///< its block's
    std::uint8_t accesses = 0;    ///< so many of the block's come before it
    std::uint8_t values = 0;      ///< that they need; at most two for each
};

struct TraceBlocks {
    std::vector<TraceBlock> blocks;
    std::vector<BlockExit> exits;
    Bytes registers; ///< by slot: the register that its values come from

    /// The exit after so many of the block's accesses.
    BlockExit exit_of(std::uint32_t block, std::uint8_t accesses) const;

    /// The route has one byte for each pass if that can number all exits, and else two.
    bool has_short_route() const { return exits.size() <= 256; }

    void write(Bytes& out) const;
    /// Throws FormatError.
    static TraceBlocks read(ByteReader& reader, std::size_t sites);
};

} // namespace memsample
