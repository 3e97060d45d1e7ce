#pragma once

#include "codec/trace_blocks.hpp"

namespace memsample {

/// Gives back the values that `encode_values` took. Anything can throw FormatError.
class ValueDecoder {
public:
    ValueDecoder() = default;
    /// The bytes must outlive it.
    ValueDecoder(ByteReader reader, const TraceBlocks& code, std::size_t most_values);

    /// Writes the next values, which are those of these slots.
    void decode(std::span<const std::uint16_t> slots, std::uint64_t* values);

    // These are for loops without surprises.
    /// How many of the next values are as expected, counted only up to about `enough`.
    std::size_t calm_values(std::size_t enough) const;
    /// The last values of these slots, and of their registers. That is all that their decoding changes.
    std::vector<std::uint64_t> state_of(std::span<const std::uint16_t> slots) const;
    /// Passes over so many rounds through these slots, in each of which their state rises by `steps`.
    void skip_rounds(std::span<const std::uint16_t> slots, std::span<const std::uint64_t> steps, std::size_t rounds);

private:
    struct Slot {
        std::uint32_t offset; ///< where its current one is, in `offsets_`
        std::uint16_t source;
        std::uint16_t its_register;
    };

    std::vector<Slot> slots_;
    /// For each slot, a zero and then the offsets that surprised it.
    std::vector<std::uint64_t> offsets_;
    std::vector<std::uint64_t> last_;
    ByteSpan marks_;
    std::size_t values_done_ = 0;
};

} // namespace memsample
