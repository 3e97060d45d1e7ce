#include "codec/literal_encoder.hpp"

#include "codec/address_links.hpp"
#include "support/flat_map.hpp"

#include <algorithm>
#include <bit>

namespace memsample {
namespace {

/// Numbers the different values as they come, up to a limit.
class RecentValues {
public:
    explicit RecentValues(std::size_t limit) : numbers_(limit + 1), limit_(limit) {}

    /// From 1; 0 for a new value.
    std::uint16_t number_of(std::uint64_t value) {
        const auto [known, is_new] = numbers_.try_emplace(value, static_cast<std::uint16_t>(numbers_.size() + 1));
        return is_new ? 0 : known->second;
    }
    bool is_full() const { return numbers_.size() > limit_; }

private:
    FlatMap<std::uint64_t, std::uint16_t> numbers_;
    std::size_t limit_;
};

struct LiteralScale {
    std::uint64_t lowest = UINT64_MAX;
    unsigned shift = 0;

    explicit LiteralScale(std::span<const Literal> literals) {
        std::uint64_t all_bits = std::uint64_t{1} << 15;
        for (const Literal& literal : literals) {
            lowest = std::min(lowest, literal.address);
            all_bits |= literal.step | (literal.address - literals.front().address);
        }
        shift = static_cast<unsigned>(std::countr_zero(all_bits));
    }

    std::uint64_t step_of(const Literal& literal) const {
        return zigzag(static_cast<std::uint64_t>(static_cast<std::int64_t>(literal.step) >> shift));
    }
    std::uint64_t offset_of(const Literal& literal) const { return (literal.address - lowest) >> shift; }
};

/// Fills `numbers` if it chooses the code that needs them.
LiteralCode choose_code(std::span<const Literal> literals, const LiteralScale& scale,
                        std::vector<std::uint16_t>& numbers) {
    constexpr std::size_t most_looked_at = 256;
    const std::size_t stride = literals.size() / most_looked_at | 1;
    std::uint64_t as_steps = 0;
    std::uint64_t as_offsets = 32 / stride;
    for (std::size_t index = 0; index < literals.size(); index += stride) {
        as_steps += std::bit_width(scale.step_of(literals[index])) + 1;
        as_offsets += std::bit_width(scale.offset_of(literals[index]));
    }
    const LiteralCode plain = as_steps <= as_offsets ? LiteralCode::steps : LiteralCode::offsets;
    const std::uint64_t plain_bits = std::min(as_steps, as_offsets) * stride;
    if (plain_bits < 8 * literals.size()) {
        return plain;
    }

    // A number is worth its search only if it is well shorter than what it stands for.
    const std::uint64_t worth_numbering = std::uint64_t{1}
                                          << std::min<std::size_t>(plain_bits / literals.size() - 2, 15);
    RecentValues recent(std::min<std::size_t>(literals.size() * 3 / 4, worth_numbering));
    const std::uint64_t new_value_bits = as_steps * stride / literals.size() + 2;
    std::uint64_t bits = 0;
    numbers.resize(literals.size());
    for (std::size_t index = 0; index < literals.size(); ++index) {
        const std::uint16_t number = numbers[index] = recent.number_of(literals[index].address);
        bits += number != 0 ? std::bit_width(number) + 1U : new_value_bits;
        if (recent.is_full()) {
            return plain;
        }
    }
    return bits < plain_bits ? LiteralCode::recent : plain;
}

} // namespace

std::array<ByteSpan, 2> encode_literals(std::span<const Literal> literals, Bytes& directory) {
    constexpr std::size_t longest_rest = 9;
    thread_local std::vector<std::uint16_t> numbers;
    thread_local Bytes room;
    const LiteralScale scale(literals);
    const LiteralCode code = choose_code(literals, scale, numbers);

    const std::size_t most_values = 2 * literals.size();
    room.resize(std::max(room.size(), most_values + (longest_rest + 2) * literals.size() + 2));
    std::uint8_t* const firsts = room.data();
    std::uint8_t* const rests = firsts + most_values;
    std::uint8_t* first = firsts;
    std::uint8_t* rest = rests;
    // Lengths of up to three bytes take no branch, which could not be predicted.
    const auto put = [&](std::uint64_t value) {
        const unsigned has_rest = value >= 0x80 ? 1 : 0;
        *first++ = static_cast<std::uint8_t>(value | has_rest << 7);
        for (value >>= 7; value >= 0x4000; value >>= 7) {
            *rest++ = static_cast<std::uint8_t>(value | 0x80);
        }
        const unsigned has_two = value >= 0x80 ? 1 : 0;
        rest[0] = static_cast<std::uint8_t>(value | has_two << 7);
        rest[1] = static_cast<std::uint8_t>(value >> 7);
        rest += has_rest + has_two;
    };
    for (const std::uint16_t* number = numbers.data(); const Literal& literal : literals) {
        if (code == LiteralCode::recent) {
            put(*number);
            if (*number++ != 0) {
                continue;
            }
        }
        put(code == LiteralCode::offsets ? scale.offset_of(literal) : scale.step_of(literal));
    }

    const std::array<ByteSpan, 2> streams{ByteSpan(firsts, first), ByteSpan(rests, rest)};
    append_varint(directory, streams[0].size());
    append_varint(directory, streams[1].size());
    append_varint(directory, scale.shift * 4 + static_cast<unsigned>(code));
    if (code == LiteralCode::offsets) {
        append_varint(directory, scale.lowest);
    }
    return streams;
}

} // namespace memsample
