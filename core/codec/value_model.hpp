#pragma once

// What the encoder and the decoder of values agree on. Each slot has one source for the whole chunk, and expects its
// value at the same offset from that source as last time. Only the offsets that surprise it are stored.

#include "codec/trace_blocks.hpp"

#include <array>

namespace memsample {

enum class ValueSource : std::uint8_t {
    same_register, ///< the last value that any slot had of its register
    own,           ///< its own last value, so that the offset is a stride
    zero,
    slot_before, ///< the last value of the slot with the next lower number
};
inline constexpr std::size_t value_source_count = 4;

/// Each value has one mark, a bit that is set if it is a surprise.
inline constexpr std::size_t marks_a_word = 64;

/// The last values stand in one array: the registers', then a zero, and then the slots'.
inline constexpr std::uint32_t place_of_zero = slot_registers;
inline constexpr std::uint32_t place_of_slots = place_of_zero + 1;

constexpr std::uint32_t place_of(ValueSource source, std::uint32_t slot, std::uint8_t its_register) {
    const std::array<std::uint32_t, value_source_count> places{its_register, place_of_slots + slot, place_of_zero,
                                                               place_of_slots + slot - 1};
    return places[static_cast<std::size_t>(source)];
}

/// How a slot's offsets after its first become small numbers.
struct OffsetCode {
    std::uint64_t origin = 0;
    std::uint8_t shift = 0;
    bool has_signs = false; ///< They lie on both sides of the origin.
    std::uint8_t bytes = 0; ///< of the largest number

    std::uint64_t number_of(std::uint64_t offset) const {
        const std::uint64_t distance = offset - origin;
        return has_signs ? zigzag(static_cast<std::uint64_t>(static_cast<std::int64_t>(distance) >> shift))
                         : distance >> shift;
    }
    std::uint64_t offset_of(std::uint64_t number) const {
        return origin + ((has_signs ? unzigzag(number) : number) << shift);
    }
};

} // namespace memsample
