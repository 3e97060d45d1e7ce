#include "codec/value_encoder.hpp"

#include "codec/count_up.hpp"
#include "codec/value_model.hpp"
#include "codec/vectorised.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace memsample {
namespace {

/// Calls `take(slots, values, count)` for all the values, a batch at a time. Each batch but the last has a whole number
/// of words.
template <class Take> void for_each_batch(const TraceBlocks& code, Passes passes, Take take) {
    constexpr std::size_t batch_values = 16 * marks_a_word;
    struct Slots {
        FourNumbers first;
        std::size_t count;
    };
    std::vector<Slots> by_exit(code.exits.size());
    std::ranges::transform(code.exits, by_exit.begin(), [](const BlockExit& exit) {
        return Slots{four_from(exit.first_slot), exit.values};
    });
    std::array<std::uint16_t, batch_values + max_block_slots + fours_slack> slots;
    std::uint16_t* const full = &slots[batch_values];
    std::uint16_t* end = slots.data();
    const std::uint64_t* values = passes.values.data();
    const Slots* const known = by_exit.data();
    for (const std::uint16_t exit : passes.exits) {
        const Slots own = known[exit];
        write_fours<8>(end, own.first, 4, own.count);
        end += own.count;
        if (end >= full) {
            take(slots.data(), std::exchange(values, values + batch_values), batch_values);
            end = std::copy(full, end, slots.data());
        }
    }
    take(slots.data(), values, static_cast<std::size_t>(end - slots.data()));
}

/// Tries every source on some of the passes, and gives each slot the one whose surprises would take the fewest bits.
std::vector<ValueSource> choose_sources(const TraceBlocks& code, std::span<const Passes> trials) {
    constexpr unsigned bits_for_any_surprise = 6;
    struct Trial {
        std::array<std::uint64_t, value_source_count> offsets{};
        std::array<std::uint64_t, value_source_count> bits{};
        std::uint64_t first = 0;
        bool has_begun = false;
    };
    std::vector<Trial> by_slot(code.registers.size());
    std::vector<std::uint64_t> last(place_of_slots + by_slot.size());
    const auto try_value = [&](std::uint32_t slot, std::uint64_t value) {
        Trial& trial = by_slot[slot];
        const std::uint8_t its_register = code.registers[slot];
        if (!std::exchange(trial.has_begun, true)) {
            // A slot's first offset is stored whole, and only these two sources can make it short.
            trial.first = value;
            trial.bits[static_cast<std::size_t>(ValueSource::own)] = std::bit_width(value);
            trial.bits[static_cast<std::size_t>(ValueSource::zero)] = std::bit_width(value);
            last[place_of_slots + slot] = value;
        }
#pragma GCC unroll 4
        for (std::size_t index = 0; index < value_source_count; ++index) {
            const auto source = static_cast<ValueSource>(index);
            // Plain values are stored from their lowest, which is about as far away as their first.
            const std::uint64_t from =
                source == ValueSource::zero ? trial.first : last[place_of(source, slot, its_register)];
            const std::uint64_t offset = value - from;
            const std::uint32_t is_surprise = offset != std::exchange(trial.offsets[index], offset) ? 1 : 0;
            trial.bits[index] += is_surprise * (bits_for_any_surprise + std::bit_width(zigzag(offset) | 1) -
                                                (source == ValueSource::zero ? 1 : 0));
        }
        last[its_register] = last[place_of_slots + slot] = value;
    };
    for (const Passes& passes : trials) {
        for_each_batch(code, passes, [&](const std::uint16_t* slots, const std::uint64_t* values, std::size_t count) {
            for (std::size_t at = 0; at < count; ++at) {
                try_value(slots[at], values[at]);
            }
        });
    }
    std::vector<ValueSource> sources(by_slot.size());
    std::ranges::transform(by_slot, sources.begin(), [](const Trial& trial) {
        return static_cast<ValueSource>(std::ranges::min_element(trial.bits) - trial.bits.begin());
    });
    return sources;
}

/// Which values surprised their slots, and the offsets that those had.
class SurpriseFinder {
public:
    SurpriseFinder(const TraceBlocks& code, std::span<const ValueSource> sources, std::span<const std::uint32_t> counts,
                   std::size_t values)
        : slots_(place_of_slots + sources.size()), starts_(sources.size()),
          offsets_(std::make_unique_for_overwrite<std::uint64_t[]>(values)) {
        // Each slot gets room for as many offsets as it has values.
        std::vector<std::size_t> room(sources.size());
        for (std::size_t exit = 0; exit < counts.size(); ++exit) {
            for (std::size_t value = 0; value < code.exits[exit].values; ++value) {
                room[code.exits[exit].first_slot + value] += counts[exit];
            }
        }
        std::uint64_t* start = offsets_.get();
        for (std::uint32_t slot = 0; slot < sources.size(); start += room[slot++]) {
            starts_[slot] = start;
            const std::uint8_t its_register = code.registers[slot];
            slots_[place_of_slots + slot] = {.source = place_of(sources[slot], slot, its_register) * slot_words,
                                             .its_register = its_register * slot_words,
                                             .end = start};
        }
        marks_.reserve(values / marks_a_word + 1);
    }

    void add(const std::uint16_t* slots, const std::uint64_t* values, std::size_t count) {
        for (; count >= marks_a_word; count -= marks_a_word, slots += marks_a_word, values += marks_a_word) {
            add_word(slots, values, marks_a_word);
        }
        if (count > 0) {
            add_word(slots, values, count);
        }
    }

    /// A bit for each value.
    std::span<const std::uint64_t> marks() const { return marks_; }
    std::span<std::uint64_t> offsets_of(std::size_t slot) const {
        return {starts_[slot], slots_[place_of_slots + slot].end};
    }

private:
    /// The registers and the zero have one too, for their last values.
    struct Slot {
        std::uint64_t last = 0;
        std::uint32_t source = 0; ///< These two count words from the first slot, which spares a shift for every value.
        std::uint32_t its_register = 0;
        std::uint64_t* end = nullptr; ///< of its offsets so far
        std::uint64_t offset = 0;
    };
    static constexpr std::uint32_t slot_words = sizeof(Slot) / sizeof(std::uint64_t);

    /// Surprises come at random, so the first loop has no branch on them.
    [[gnu::always_inline]] void add_word(const std::uint16_t* slots, const std::uint64_t* values, std::size_t count) {
        Slot* const known = slots_.data() + place_of_slots;
        auto* const words = reinterpret_cast<std::uint64_t*>(slots_.data());
        std::array<std::uint64_t, marks_a_word> offsets;
        std::array<std::uint8_t, marks_a_word> surprises{};
#pragma GCC unroll 8
        for (std::size_t at = 0; at < count; ++at) {
            Slot& slot = known[slots[at]];
            const std::uint64_t value = values[at];
            const std::uint64_t offset = value - words[slot.source];
            const bool is_surprise = offset != slot.offset;
            const std::uint32_t its_register = slot.its_register;
            slot.last = words[its_register] = value;
            slot.offset = offsets[at] = offset;
            surprises[at] = is_surprise ? 1 : 0;
        }
        std::uint64_t word = 0;
#pragma GCC unroll 8
        for (std::size_t byte = 0; byte < sizeof word; ++byte) {
            // The product gathers the lowest bits of eight bytes in its top byte.
            std::uint64_t eight = 0;
            std::memcpy(&eight, &surprises[8 * byte], sizeof eight);
            word |= eight * 0x0102'0408'1020'4080 >> 56 << 8 * byte;
        }
        marks_.push_back(word);
        for (; word != 0; word &= word - 1) {
            const auto at = static_cast<unsigned>(std::countr_zero(word));
            *known[slots[at]].end++ = offsets[at];
        }
    }

    std::vector<Slot> slots_;
    std::vector<std::uint64_t*> starts_; ///< by slot, in `offsets_`
    std::unique_ptr<std::uint64_t[]> offsets_;
    std::vector<std::uint64_t> marks_;
};

/// Replaces the offsets by their numbers.
MEMSAMPLE_VECTORISED OffsetCode turn_into_numbers(std::span<std::uint64_t> offsets) noexcept {
    const std::uint64_t first = offsets.front();
    auto lowest = static_cast<std::int64_t>(first);
    std::int64_t highest = lowest;
    std::uint64_t differences = 0;
    for (const std::uint64_t offset : offsets) {
        lowest = std::min(lowest, static_cast<std::int64_t>(offset));
        highest = std::max(highest, static_cast<std::int64_t>(offset));
        differences |= offset ^ first;
    }
    OffsetCode code{.shift = static_cast<std::uint8_t>(std::countr_zero(differences) % 64),
                    .has_signs = lowest < 0 && highest > 0};
    const std::uint64_t low_bits = first & ((std::uint64_t{1} << code.shift) - 1);
    code.origin = code.has_signs ? low_bits : static_cast<std::uint64_t>(lowest);
    code.bytes = static_cast<std::uint8_t>((std::bit_width(code.number_of(lowest) | code.number_of(highest)) + 7) / 8);
    const OffsetCode own = code;
    for (std::uint64_t& offset : offsets) {
        offset = own.number_of(offset);
    }
    return code;
}

struct NumberList {
    std::span<const std::uint64_t> numbers;
    std::uint8_t bytes;
};

MEMSAMPLE_VECTORISED void take_plane(std::span<const std::uint64_t> numbers, unsigned plane,
                                     std::uint8_t* bytes) noexcept {
    for (const std::uint64_t number : numbers) {
        *bytes++ = static_cast<std::uint8_t>(number >> 8 * plane);
    }
}

/// All the lowest bytes come first, and so on. A long list's are a part of their own, which gets its own Huffman table.
void append_planes(std::span<const NumberList> lists, std::vector<Bytes>& parts) {
    constexpr std::size_t long_list = 1000;
    for (unsigned plane = 0; plane < sizeof(std::uint64_t); ++plane) {
        for (const NumberList& list : lists) {
            if (plane >= list.bytes) {
                continue;
            }
            if (list.numbers.size() >= long_list || parts.back().size() >= 4 * long_list) {
                parts.emplace_back();
            }
            Bytes& part = parts.back();
            part.resize(part.size() + list.numbers.size());
            take_plane(list.numbers, plane, &part[part.size() - list.numbers.size()]);
            if (list.numbers.size() >= long_list) {
                parts.emplace_back();
            }
        }
    }
}

} // namespace

std::vector<Bytes> encode_values(const TraceBlocks& code, Passes passes, std::span<const std::uint32_t> counts,
                                 std::span<const Passes> trials) {
    const std::vector<ValueSource> sources = choose_sources(code, trials);
    SurpriseFinder finder(code, sources, counts, passes.values.size());
    for_each_batch(code, passes, [&](const std::uint16_t* slots, const std::uint64_t* values, std::size_t count) {
        finder.add(slots, values, count);
    });

    Bytes heads;
    std::vector<NumberList> lists;
    for (std::size_t slot = 0; slot < sources.size(); ++slot) {
        const std::span<std::uint64_t> offsets = finder.offsets_of(slot);
        append_varint(heads, offsets.size() * value_source_count + static_cast<std::size_t>(sources[slot]));
        if (!offsets.empty()) {
            append_varint(heads, zigzag(offsets.front()));
        }
        if (offsets.size() > 1) {
            const OffsetCode offset_code = turn_into_numbers(offsets.subspan(1));
            heads.push_back(static_cast<std::uint8_t>(2 * offset_code.shift + (offset_code.has_signs ? 1 : 0)));
            heads.push_back(offset_code.bytes);
            append_varint(heads, zigzag(offset_code.origin));
            lists.push_back({offsets.subspan(1), offset_code.bytes});
        }
    }
    append_varint(heads, finder.marks().size());
    std::vector<Bytes> parts(3);
    parts[0] = std::move(heads);
    append_bytes(parts[1], {reinterpret_cast<const std::uint8_t*>(finder.marks().data()), finder.marks().size_bytes()});
    append_planes(lists, parts);
    return parts;
}

} // namespace memsample
