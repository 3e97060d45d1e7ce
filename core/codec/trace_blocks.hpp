#pragma once

// The code behind a chunk that is encoded by blocks. A block is a list of accesses, and a thread leaves it after some
// of them, by an exit. One pass through it has a few values, which are those of address registers, and each of its
// addresses follows from one or two of them.

#include "support/bytes.hpp"

#include <array>

namespace memsample {

inline constexpr std::size_t max_block_accesses = 255;
inline constexpr std::size_t max_block_slots = 255;
/// Of all the blocks of a chunk together.
inline constexpr std::size_t max_chunk_accesses = 1 << 17;
inline constexpr std::size_t max_chunk_slots = 1 << 18;
inline constexpr std::size_t max_chunk_exits = 1 << 16;

/// The processor's 16, and one more for values that are no register's.
inline constexpr std::uint8_t register_count = 17;
inline constexpr std::uint8_t not_a_register = register_count - 1;

struct BlockAccess {
    std::uint64_t displacement = 0;
    std::uint32_t number = 0; ///< its site's, in the chunk
    /// Which of the pass's values these are, counted from 1. They are 0 where there is none.
    std::uint8_t base = 0;
    std::uint8_t index = 0;
    std::uint8_t scale = 1; ///< of the index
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

    void write(Bytes& out) const;
    /// Throws FormatError.
    static TraceBlocks read(ByteReader& reader, std::size_t sites);
};

/// `count_up` may write so many numbers more than it is asked for.
inline constexpr std::size_t count_up_slack = 8;

/// Writes `count` numbers that rise from `first`, and returns their end. It writes a fixed group whatever the count is,
/// because the end of a short loop would be mispredicted for most passes.
[[gnu::always_inline]] inline std::uint32_t* count_up(std::uint32_t* out, std::uint32_t first, std::size_t count) {
    using Four [[gnu::vector_size(16)]] = std::uint32_t;
    Four numbers = Four{0, 1, 2, 3} + first;
    std::size_t done = 0;
    do {
        const Four next = numbers + 4;
        std::memcpy(out + done, &numbers, sizeof numbers);
        std::memcpy(out + done + 4, &next, sizeof next);
        numbers += count_up_slack;
        done += count_up_slack;
    } while (done < count);
    return out + count;
}

} // namespace memsample
