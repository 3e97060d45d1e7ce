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
        exits_.push_back(
            {four_from(first_accesses[exit.block]), four_from(exit.first_slot), exit.accesses, exit.values});
    }
    const std::uint64_t passes = reader.varint("the count of passes");
    const ByteSpan route = reader.take_array(passes, code.has_short_route() ? 1 : 2, "route");
    if (passes == 0 || passes > rows) {
        throw FormatError("a chunk's passes don't match its rows");
    }
    if (code.has_short_route()) {
        route_.assign(route.begin(), route.end());
    } else {
        route_.resize(passes);
        std::memcpy(route_.data(), route.data(), route.size());
    }
    if (std::ranges::max(route_) >= exits_.size()) {
        throw FormatError("a pass has no exit");
    }
    values_ = ValueDecoder(reader, code, 2 * rows);
}

std::size_t BlockDecoder::decode_batch(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses) {
    std::array<std::uint16_t, batch_rows + fours_slack> access_of_row;
    std::array<std::uint16_t, batch_rows + fours_slack> first_value_of_row;
    std::array<std::uint16_t, 2 * batch_rows + fours_slack> slots;
    std::array<std::uint64_t, 2 * batch_rows + 1> values;
    std::size_t rows = 0;
    std::size_t value_count = 0;
    const Exit* const exits = exits_.data();
    const std::uint16_t* next = route_.data() + passes_done_;
    for (const std::uint16_t* const end = route_.data() + route_.size(); next < end; ++next) {
        const Exit& exit = exits[*next];
        const std::size_t its_rows = exit.accesses;
        const std::size_t its_values = exit.values;
        if (rows + its_rows > room) {
            break;
        }
        write_fours<8>(&access_of_row[rows], exit.first_accesses, 4, its_rows);
        write_fours<8>(&first_value_of_row[rows], four_times(value_count), 0, its_rows);
        write_fours<8>(&slots[value_count], exit.first_slots, 4, its_values);
        rows += its_rows;
        value_count += its_values;
    }
    passes_done_ = static_cast<std::size_t>(next - route_.data());

    values_.decode(std::span(slots).first(value_count), values.data());
    values[value_count] = 0;

    const Access* const accesses = accesses_.data();
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) {
        const Access& access = accesses[access_of_row[row]];
        const std::uint64_t* const own = &values[first_value_of_row[row]];
        const std::uint64_t address =
            own[access.base] * access.base_scale + own[access.index] * access.index_scale + access.displacement;
        numbers[row] = access.number;
        addresses[row] = address;
    }
    return rows;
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
