#include "trace/address_encoder.hpp"

#include "support/units.hpp"

#include <utility>

namespace memsample {
namespace {

/// Numbers the different values as they come, up to a limit.
class RecentValues {
public:
    explicit RecentValues(std::size_t limit) : slots_(std::bit_ceil(2 * limit + 2)), limit_(limit) {}

    /// From 1; 0 for a new value.
    std::uint32_t number_of(std::uint64_t value) {
        for (std::size_t index = value * 0x9e3779b97f4a7c15 >> 32;; ++index) {
            std::uint32_t& slot = slots_[index & (slots_.size() - 1)];
            if (slot == 0) {
                values_.push_back(value);
                slot = static_cast<std::uint32_t>(values_.size());
                return 0;
            }
            if (values_[slot - 1] == value) {
                return slot;
            }
        }
    }
    bool is_full() const { return values_.size() > limit_; }

private:
    std::vector<std::uint32_t> slots_;
    std::vector<std::uint64_t> values_;
    std::size_t limit_;
};

std::uint64_t shifted(std::uint64_t step, unsigned shift) {
    return zigzag(static_cast<std::uint64_t>(static_cast<std::int64_t>(step) >> shift));
}

/// Joins short streams, since each part pays for a table of its own.
void gather(std::vector<Bytes>& parts, const Bytes& stream) {
    constexpr std::size_t worth_a_table = 2 * kib;
    if (parts.empty() ||
        (!parts.back().empty() && (parts.back().size() >= 4 * worth_a_table || stream.size() >= worth_a_table))) {
        parts.emplace_back();
    }
    append_bytes(parts.back(), stream);
    if (stream.size() >= worth_a_table) {
        parts.emplace_back();
    }
}

} // namespace

void AddressEncoder::add_site() {
    const auto source = static_cast<std::uint32_t>(last_.size());
    expectations_.push_back({{source, 0}});
    surprises_.push_back({SpareLinks(source)});
    last_.push_back(0);
    bytes_held_ += sizeof(Surprises);
}

void AddressEncoder::add_surprise(std::uint32_t number, std::uint64_t address) {
    constexpr std::uint64_t near = 256;
    constexpr std::uint64_t source_mask = (1U << source_bits) - 1;
    Expectation& site = expectations_[number];
    Surprises& surprises = surprises_[number];
    const std::uint32_t hits = std::exchange(site.hits, 0);
    const auto put_event = [&](std::size_t kind) {
        surprises.events.push_back(static_cast<std::uint8_t>(kind + event_kinds * std::min(hits, many_hits)));
        if (hits >= many_hits) {
            append_varint(surprises.events, hits - many_hits);
        }
        bytes_held_ += 2;
    };
    if (std::exchange(surprises.tries_neighbour, false)) {
        surprises.trust = std::min(surprises.trust + (hits > 0 ? 1 : -1), 8);
    }
    for (std::size_t index = 0; index < SpareLinks::count; ++index) {
        if (const Link spare = surprises.spares.links[index]; address == last_[spare.source] + spare.offset) {
            put_event(index);
            surprises.spares.replace(site.link, spare, index);
            return;
        }
    }

    const auto link_to = [&](std::uint64_t source) {
        return Link{static_cast<std::uint32_t>(source), address - last_[source]};
    };
    const Link neighbour = link_to(neighbours_[zone_of(address)]);
    const std::array<Link, candidate_count> candidates{link_to(number + 1), link_to(0), neighbour,
                                                       link_to(latest_ >> source_bits & source_mask),
                                                       link_to(latest_ >> 2 * source_bits & source_mask)};
    const Link* chosen = std::ranges::mismatch(candidates, surprises.candidates, std::not_equal_to()).in1;
    if (chosen == candidates.end() && neighbour.offset + near < 2 * near && neighbour.source != number + 1 &&
        surprises.trust >= 0) {
        chosen = neighbour.source == (latest_ & source_mask) ? &candidates[1] : &candidates[2];
        surprises.tries_neighbour = true;
    }
    if (std::exchange(surprises.is_new, false) && chosen == candidates.end()) {
        // A first address would spoil the steps between literals.
        chosen = &*std::ranges::min_element(candidates, {}, [](const Link& link) { return zigzag(link.offset); });
    }
    surprises.candidates = candidates;
    if (chosen == candidates.end()) {
        put_event(literal_event);
        surprises.literals.push_back({address, candidates[0].offset});
        bytes_held_ += sizeof(Literal);
        return;
    }
    put_event(new_link_event);
    append_varint(surprises.events, chosen->source == 0 ? 0 : 1 + zigzag(std::uint64_t{number} + 1 - chosen->source));
    append_varint(surprises.events, zigzag(chosen->offset));
    bytes_held_ += 4;
    surprises.spares.replace(site.link, *chosen, SpareLinks::count - 1);
}

void AddressEncoder::write_literals(std::span<const Literal> literals, Bytes& directory, std::array<Bytes, 2>& out) {
    const std::uint64_t lowest = std::ranges::min(literals, {}, &Literal::address).address;
    std::uint64_t all_bits = std::uint64_t{1} << 15;
    for (const Literal& literal : literals) {
        all_bits |= literal.step | (literal.address - lowest);
    }
    const auto shift = static_cast<unsigned>(std::countr_zero(all_bits));

    std::array<std::uint64_t, 3> bits{0, 32, 0};
    std::vector<std::uint32_t> numbers;
    RecentValues recent(std::min<std::size_t>(literals.size() * 3 / 4, 1 << 15));
    for (const Literal& literal : literals) {
        const std::uint64_t step_bits = std::bit_width(shifted(literal.step, shift));
        bits[0] += step_bits + 1;
        bits[1] += std::bit_width((literal.address - lowest) >> shift);
        if (!recent.is_full()) {
            numbers.push_back(recent.number_of(literal.address));
            bits[2] += numbers.back() != 0 ? std::bit_width(numbers.back()) + 1 : step_bits + 3;
        }
    }
    bits[2] = recent.is_full() ? UINT64_MAX : bits[2];
    const auto code = static_cast<LiteralCode>(std::ranges::min_element(bits) - bits.begin());

    const auto put = [&](std::uint64_t value) {
        out[0].push_back(static_cast<std::uint8_t>(value < 0x80 ? value : value | 0x80));
        if (value >= 0x80) {
            append_varint(out[1], value >> 7);
        }
    };
    for (std::size_t index = 0; const Literal& literal : literals) {
        if (code == LiteralCode::recent) {
            put(numbers[index]);
        }
        if (code != LiteralCode::recent || numbers[index] == 0) {
            put(code == LiteralCode::offsets ? (literal.address - lowest) >> shift : shifted(literal.step, shift));
        }
        ++index;
    }
    append_varint(directory, out[0].size());
    append_varint(directory, out[1].size());
    append_varint(directory, shift * 4 + static_cast<unsigned>(code));
    if (code == LiteralCode::offsets) {
        append_varint(directory, lowest);
    }
}

std::vector<Bytes> AddressEncoder::finish() const {
    std::vector<Bytes> parts(1);
    std::array<std::vector<Bytes>, 3> streams;
    for (const Surprises& site : surprises_) {
        append_varint(parts[0], 2 * site.events.size() + (site.literals.empty() ? 0 : 1));
        gather(streams[0], site.events);
        if (!site.literals.empty()) {
            std::array<Bytes, 2> literals;
            write_literals(site.literals, parts[0], literals);
            gather(streams[1], literals[0]);
            gather(streams[2], literals[1]);
        }
    }
    for (std::vector<Bytes>& kind : streams) {
        std::ranges::move(kind, std::back_inserter(parts));
    }
    return parts;
}

} // namespace memsample
