#include "codec/value_decoder.hpp"

#include "codec/value_model.hpp"
#include "codec/vectorised.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// One slot's offsets after its first.
struct OffsetList {
    std::size_t start = 0;
    std::size_t count = 0;
    OffsetCode code;
};

OffsetCode read_offset_code(ByteReader& reader) {
    const auto shift_and_signs = reader.read<std::uint8_t>("shift");
    OffsetCode code{.shift = static_cast<std::uint8_t>(shift_and_signs / 2 % 64),
                    .has_signs = shift_and_signs % 2 != 0};
    code.bytes = reader.read<std::uint8_t>("the size of an offset");
    code.origin = unzigzag(reader.varint("origin"));
    return code;
}

MEMSAMPLE_VECTORISED void add_plane(ByteSpan bytes, unsigned plane, std::uint64_t* numbers) noexcept {
    for (const std::uint8_t byte : bytes) {
        *numbers++ |= std::uint64_t{byte} << 8 * plane;
    }
}

MEMSAMPLE_VECTORISED void turn_into_offsets(std::span<std::uint64_t> numbers, const OffsetCode code) noexcept {
    for (std::uint64_t& number : numbers) {
        number = code.offset_of(number);
    }
}

void read_planes(ByteReader& reader, std::span<const OffsetList> lists, std::vector<std::uint64_t>& offsets) {
    for (unsigned plane = 0; plane < sizeof(std::uint64_t); ++plane) {
        for (const OffsetList& list : lists) {
            if (plane < list.code.bytes) {
                add_plane(reader.take(list.count, "offsets"), plane, &offsets[list.start]);
            }
        }
    }
    for (const OffsetList& list : lists) {
        turn_into_offsets(std::span(offsets).subspan(list.start, list.count), list.code);
    }
}

std::uint64_t word_at(ByteSpan marks, std::size_t word) {
    return value_at<std::uint64_t>(&marks[word * sizeof(std::uint64_t)]);
}

} // namespace

ValueDecoder::ValueDecoder(ByteReader reader, const TraceBlocks& code, std::size_t most_values)
    : last_(place_of_slots + code.registers.size()) {
    std::vector<OffsetList> lists;
    std::vector<std::uint64_t> firsts(code.registers.size());
    std::size_t surprises = 0;
    slots_.reserve(code.registers.size());
    for (std::uint32_t slot = 0; slot < code.registers.size(); ++slot) {
        const std::uint64_t head = reader.varint("the count of a slot's surprises");
        const std::uint64_t count = head / value_source_count;
        if (count > most_values - surprises) {
            throw FormatError("a chunk has more surprises than values");
        }
        const auto start = static_cast<std::uint32_t>(surprises + slot);
        const auto source = static_cast<ValueSource>(head % value_source_count);
        slots_.push_back(
            {start, static_cast<std::uint16_t>(place_of(source, slot, code.registers[slot])), code.registers[slot]});
        firsts[slot] = count > 0 ? unzigzag(reader.varint("first offset")) : 0;
        if (count > 1) {
            lists.push_back({start + 2, count - 1, read_offset_code(reader)});
        }
        surprises += count;
    }
    marks_ = reader.take_array(reader.varint("the count of marks"), sizeof(std::uint64_t), "marks");
    std::size_t marked = 0;
    for (std::size_t word = 0; word < marks_.size() / sizeof(std::uint64_t); ++word) {
        marked += std::popcount(word_at(marks_, word));
    }
    if (marked != surprises) {
        throw FormatError("a chunk's marks don't match its surprises");
    }
    // In a damaged chunk, all the marks could be the last slot's. The room for that spares a check of every value.
    offsets_.resize(2 * surprises + slots_.size() + 1);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
        offsets_[slots_[slot].offset + 1] = firsts[slot];
    }
    read_planes(reader, lists, offsets_);
}

std::size_t ValueDecoder::calm_values(std::size_t enough) const {
    std::size_t end = values_done_;
    while (end < 8 * marks_.size() && end - values_done_ < enough) {
        if (const std::uint64_t marks = word_at(marks_, end / marks_a_word) >> end % marks_a_word; marks != 0) {
            return end + std::countr_zero(marks) - values_done_;
        }
        end += marks_a_word - end % marks_a_word;
    }
    return end - values_done_;
}

std::vector<std::uint64_t> ValueDecoder::state_of(std::span<const std::uint16_t> slots) const {
    std::vector<std::uint64_t> state(2 * slots.size());
    for (std::size_t at = 0; at < slots.size(); ++at) {
        state[2 * at] = last_[place_of_slots + slots[at]];
        state[2 * at + 1] = last_[slots_[slots[at]].its_register];
    }
    return state;
}

void ValueDecoder::skip_rounds(std::span<const std::uint16_t> slots, std::span<const std::uint64_t> steps,
                               std::size_t rounds) {
    // A slot or a register may be listed more than once, so each is set from a copy.
    const std::vector<std::uint64_t> state = state_of(slots);
    for (std::size_t at = 0; at < slots.size(); ++at) {
        last_[place_of_slots + slots[at]] = state[2 * at] + rounds * steps[2 * at];
        last_[slots_[slots[at]].its_register] = state[2 * at + 1] + rounds * steps[2 * at + 1];
    }
    values_done_ += rounds * slots.size();
}

void ValueDecoder::decode(std::span<const std::uint16_t> slots, std::uint64_t* values) {
    if (values_done_ + slots.size() > 8 * marks_.size()) {
        throw FormatError("a chunk has more values than marks");
    }
    Slot* const known = slots_.data();
    const std::uint64_t* const offsets = offsets_.data();
    std::uint64_t* const last = last_.data();
    while (!slots.empty()) {
        const std::size_t count = std::min(slots.size(), marks_a_word - values_done_ % marks_a_word);
        std::uint64_t marks = word_at(marks_, values_done_ / marks_a_word) >> values_done_ % marks_a_word;
#pragma GCC unroll 4
        for (const std::size_t number : slots.first(count)) {
            Slot& slot = known[number];
            slot.offset += static_cast<std::uint32_t>(marks % 2);
            marks /= 2;
            *values++ = last[slot.its_register] = last[place_of_slots + number] =
                last[slot.source] + offsets[slot.offset];
        }
        slots = slots.subspan(count);
        values_done_ += count;
    }
}

} // namespace memsample
