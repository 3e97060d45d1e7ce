#include "codec/block_decoder.hpp"

#include <algorithm>

namespace memsample {

BlockDecoder::BlockDecoder(ByteReader reader, std::size_t sites, std::size_t rows) {
    const TraceBlocks code = TraceBlocks::read(reader, sites);
    std::vector<std::uint32_t> first_accesses;
    first_accesses.reserve(code.blocks.size());
    const auto from_zero = [](std::uint8_t value) { return static_cast<std::uint8_t>(value != 0 ? value - 1 : 0); };
    for (const TraceBlock& block : code.blocks) {
        first_accesses.push_back(static_cast<std::uint32_t>(accesses_.size()));
        for (const BlockAccess& access : block.accesses) {
            accesses_.push_back({access.displacement, access.number, from_zero(access.base), from_zero(access.index),
                                 access.base != 0 ? std::uint8_t{1} : std::uint8_t{0},
                                 access.index != 0 ? access.scale : std::uint8_t{0}});
        }
    }
    exits_.reserve(code.exits.size());
    for (const BlockExit& exit : code.exits) {
        exits_.push_back({first_accesses[exit.block], exit.first_slot, exit.accesses, exit.values});
    }
    route_ = reader.take(reader.varint("the size of the route"), "route");
    if (route_.empty() || route_.back() >= 0x80) {
        throw FormatError("a route ends within a number");
    }
    values_ = ValueDecoder(reader, code, 2 * rows);
}

std::size_t BlockDecoder::decode_batch(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses) {
    // Each row gets its access in the low bits, and above them the place of its pass's first value.
    constexpr unsigned access_bits = 18;
    static_assert(max_chunk_accesses + count_up_slack <= 1U << access_bits &&
                  2 * batch_rows < 1U << (32 - access_bits));
    std::array<std::uint32_t, batch_rows + count_up_slack> rows;
    std::array<std::uint32_t, 2 * batch_rows + count_up_slack> slots;
    std::array<std::uint64_t, 2 * batch_rows + 1> values;
    std::size_t row_count = 0;
    std::uint32_t value_count = 0;
    const std::span<const Exit> exits = exits_;
    const std::uint8_t* next = route_.data();
    const std::uint8_t* const end = next + route_.size();
    while (next < end) {
        // The route ends with a whole number, so no byte past its end counts. Few chunks have numbers of three bytes.
        const std::uint32_t is_long = next[0] >> 7;
        const std::uint32_t high = next[is_long] * is_long;
        std::uint32_t number = (next[0] & 0x7fU) | (high & 0x7fU) << 7;
        std::size_t bytes = 1 + is_long;
        if (high >= 0x80) [[unlikely]] {
            number |= std::uint32_t{next[bytes++]} << 14;
        }
        if (number >= exits.size()) {
            throw FormatError("a pass has no exit");
        }
        const Exit exit = exits[number];
        if (row_count + exit.accesses > room) {
            break;
        }
        count_up(&rows[row_count], value_count << access_bits | exit.first_access, exit.accesses);
        count_up(&slots[value_count], exit.first_slot, exit.values);
        row_count += exit.accesses;
        value_count += exit.values;
        next += bytes;
    }
    route_ = {next, end};

    values_.decode(std::span(slots).first(value_count), values.data());
    values[value_count] = 0;

    const Access* const accesses = accesses_.data();
    for (std::size_t row = 0; row < row_count; ++row) {
        const Access& access = accesses[rows[row] % (1U << access_bits)];
        const std::uint64_t* const own = &values[rows[row] >> access_bits];
        const std::uint64_t address =
            own[access.base] * access.base_scale + own[access.index] * access.index_scale + access.displacement;
        numbers[row] = access.number;
        addresses[row] = address;
    }
    return row_count;
}

std::size_t BlockDecoder::decode(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses) {
    std::size_t row = 0;
    while (const std::size_t rows = decode_batch(std::min(batch_rows, room - row), numbers + row, addresses + row)) {
        row += rows;
    }
    if (row == 0 && room > 0) {
        throw FormatError("a chunk's passes don't match its rows");
    }
    return row;
}

} // namespace memsample
