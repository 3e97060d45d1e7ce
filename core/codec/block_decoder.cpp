#include "codec/block_decoder.hpp"

#include <algorithm>

namespace memsample {

BlockDecoder::BlockDecoder(ByteReader reader, std::size_t sites, std::size_t rows) {
    const TraceBlocks code = TraceBlocks::read(reader, sites);
    std::vector<std::uint32_t> first_accesses;
    first_accesses.reserve(code.blocks.size());
    for (const TraceBlock& block : code.blocks) {
        first_accesses.push_back(static_cast<std::uint32_t>(accesses_.size()));
        for (const BlockAccess& access : block.accesses) {
            accesses_.push_back(AddressFormula::of(access));
            numbers_.push_back(access.number);
        }
    }
    // `decode_batch` may read one too many.
    accesses_.emplace_back();
    numbers_.resize(accesses_.size());
    exits_.reserve(code.exits.size());
    for (const BlockExit& exit : code.exits) {
        exits_.push_back({four_from(exit.first_slot), first_accesses[exit.block], exit.accesses, exit.values});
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
    std::array<std::uint16_t, 2 * batch_rows + fours_slack> slots;
    const Exit* const exits = exits_.data();
    const std::uint16_t* const first = route_.data() + passes_done_;
    const std::uint16_t* last = first;
    std::size_t rows = 0;
    std::uint16_t* slots_end = slots.data();
    for (const std::uint16_t* const end = route_.data() + route_.size(); last < end; ++last) {
        const Exit exit = exits[*last];
        if (rows + exit.accesses > room) {
            break;
        }
        write_fours(slots_end, exit.first_slots, 4, exit.values);
        rows += exit.accesses;
        slots_end += exit.values;
    }
    if (last == first) {
        return 0;
    }
    passes_done_ += static_cast<std::size_t>(last - first);

    values_.decode({slots.data(), slots_end}, batch_values_.data());

    const AddressFormula* const accesses = accesses_.data();
    const std::uint32_t* const all_numbers = numbers_.data();
    const std::uint64_t* own = batch_values_.data();
    const auto expand = [&]<std::size_t Group>(const Exit exit) {
        std::size_t row = 0;
        do {
            std::memcpy(numbers + row, all_numbers + exit.first_access + row, Group * sizeof *numbers);
#pragma GCC unroll 2
            for (std::size_t at = 0; at < Group; ++at) {
                addresses[row + at] = accesses[exit.first_access + row + at].with(own);
            }
            row += Group;
        } while (row < exit.accesses);
        numbers += exit.accesses;
        addresses += exit.accesses;
        own += exit.values;
    };
    // Rows are written in pairs, and the next pass writes over one that was too many. The last pass has no next.
    for (const std::uint16_t number : std::span(first, last - 1)) {
        expand.operator()<2>(exits[number]);
    }
    expand.operator()<1>(exits[last[-1]]);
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
