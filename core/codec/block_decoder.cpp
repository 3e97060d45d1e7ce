#include "codec/block_decoder.hpp"

#include "codec/vectorised.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Writes `count` more rows behind two rounds, so that each address keeps its step.
MEMSAMPLE_VECTORISED void extrapolate_rounds(std::uint32_t* numbers, std::uint64_t* addresses, std::size_t round_rows,
                                             std::size_t count) noexcept {
    // Several rounds together are a round too, and a long one suits vectors.
    constexpr std::size_t long_round = 256;
    std::size_t length = round_rows;
    for (std::size_t done = 0; done < count;) {
        const std::size_t rows = std::min(length, count - done);
        std::uint64_t* const __restrict next = addresses + done;
        const std::uint64_t* const __restrict last = next - length;
        const std::uint64_t* const __restrict before = last - length;
        for (std::size_t row = 0; row < rows; ++row) {
            next[row] = 2 * last[row] - before[row];
        }
        std::memcpy(numbers + done, numbers + done - length, rows * sizeof *numbers);
        done += rows;
        length *= length < long_round && 2 * round_rows + done >= 4 * length ? 2 : 1;
    }
}

/// `bytes` has one or two for each pass. It returns the highest exit.
MEMSAMPLE_VECTORISED std::uint16_t read_route(ByteSpan bytes, std::span<std::uint16_t> route) noexcept {
    if (bytes.size() == route.size()) {
        std::ranges::copy(bytes, route.begin());
    } else {
        std::memcpy(route.data(), bytes.data(), bytes.size());
    }
    std::uint16_t highest = 0;
    for (const std::uint16_t exit : route) {
        highest = exit > highest ? exit : highest;
    }
    return highest;
}

std::vector<std::uint64_t> rise_between(const std::vector<std::uint64_t>& from, std::vector<std::uint64_t> to) {
    std::ranges::transform(to, from, to.begin(), std::minus());
    return to;
}

} // namespace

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
    route_.resize(passes);
    if (read_route(route, route_) >= exits_.size()) {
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

BlockDecoder::CalmLoop BlockDecoder::find_calm_loop(std::size_t room) const {
    constexpr std::size_t least_values = 32;
    constexpr std::size_t least_rounds = 8;
    constexpr std::size_t most_passes = 128;
    const std::size_t calm_values = values_.calm_values(2 * room);
    if (calm_values < least_values) {
        return {};
    }
    const auto ahead = std::span(route_).subspan(passes_done_, std::min(route_.size() - passes_done_, room));
    CalmLoop loop;
    while (loop.passes < most_passes && (loop.passes + 1) * least_rounds <= ahead.size()) {
        const Exit& exit = exits_[ahead[loop.passes++]];
        loop.rows += exit.accesses;
        for (std::size_t value = 0; value < exit.values; ++value) {
            loop.slots.push_back(static_cast<std::uint16_t>(exit.first_slots + value));
        }
        const std::size_t most_rounds =
            std::min(room / loop.rows, calm_values / std::max<std::size_t>(loop.slots.size(), 1));
        if (loop.rows > batch_rows || most_rounds < least_rounds) {
            break;
        }
        const auto later = ahead.first(std::min(ahead.size(), most_rounds * loop.passes)).subspan(loop.passes);
        // Most loops go on for as long as their values are calm, and one comparison of memory shows that.
        const auto end = std::equal(later.begin(), later.end(), ahead.begin())
                             ? later.end()
                             : std::ranges::mismatch(later, ahead).in1;
        loop.rounds = 1 + static_cast<std::size_t>(end - later.begin()) / loop.passes;
        if (loop.rounds >= least_rounds) {
            return loop;
        }
    }
    return {};
}

std::size_t BlockDecoder::decode_loop(const CalmLoop& loop, std::uint32_t* numbers, std::uint64_t* addresses) {
    const std::vector<std::uint64_t> start = values_.state_of(loop.slots);
    std::size_t rows = decode_batch(loop.rows, numbers, addresses);
    const std::vector<std::uint64_t> middle = values_.state_of(loop.slots);
    rows += decode_batch(loop.rows, numbers + rows, addresses + rows);
    const std::vector<std::uint64_t> steps = rise_between(middle, values_.state_of(loop.slots));
    // A round's steps follow from those of the round before alone. So once they repeat, they do so for good.
    if (steps != rise_between(start, middle)) {
        return rows;
    }
    const std::size_t rounds_left = loop.rounds - 2;
    extrapolate_rounds(numbers + rows, addresses + rows, loop.rows, rounds_left * loop.rows);
    values_.skip_rounds(loop.slots, steps, rounds_left);
    passes_done_ += rounds_left * loop.passes;
    return loop.rounds * loop.rows;
}

std::size_t BlockDecoder::decode(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses) {
    // Where one loop has ended, the next is likely to start soon.
    constexpr std::size_t rows_between_loops = 16;
    std::size_t row = 0;
    for (std::size_t wanted = batch_rows; passes_done_ < route_.size();) {
        const std::size_t next_rows = exits_[route_[passes_done_]].accesses;
        if (next_rows > room - row) {
            break;
        }
        if (const CalmLoop loop = find_calm_loop(room - row); loop.rounds > 0) {
            row += decode_loop(loop, numbers + row, addresses + row);
            wanted = rows_between_loops;
        } else {
            row += decode_batch(std::clamp(wanted, next_rows, room - row), numbers + row, addresses + row);
            wanted = std::min(2 * wanted, batch_rows);
        }
    }
    if (row == 0 && room > 0) {
        throw FormatError("a chunk's passes don't match its rows");
    }
    return row;
}

} // namespace memsample
