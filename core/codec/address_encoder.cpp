#include "codec/address_encoder.hpp"

#include "codec/address_links.hpp"
#include "codec/literal_encoder.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace memsample {
namespace {

/// Joins short streams, since each part pays for a table of its own.
void gather(std::vector<Bytes>& parts, ByteSpan stream) {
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

class AddressEncoder {
public:
    AddressEncoder(std::span<const std::uint32_t> numbers, std::size_t sites) : numbers_(numbers), last_(sites + 1) {
        expectations_.reserve(sites);
        surprises_.reserve(sites);
        for (std::uint32_t source = 1; source <= sites; ++source) {
            expectations_.push_back({0, source});
            surprises_.push_back({.spares = SpareLinks(source)});
            surprises_.back().events.reserve(56); // enough for most sites
        }
    }

    /// Not inlined, nor is the search, so that the loop keeps its values in registers.
    [[gnu::noinline]] void add(std::span<const std::uint64_t> addresses) {
        const std::uint32_t* const numbers = numbers_.data();
        Expectation* const expectations = expectations_.data();
        std::uint64_t* const last = last_.data();
        for (std::size_t row = 0; row < addresses.size(); ++row) {
            const std::uint32_t number = numbers[row];
            const std::uint64_t address = addresses[row];
            Expectation& site = expectations[number];
            if (address == last[site.source] + site.offset) [[likely]] {
                ++site.hits;
            } else {
                add_surprise(row, number, address);
            }
            last[0] = last[number + 1] = address;
        }
    }

    std::vector<Bytes> finish() const {
        std::vector<Bytes> parts(1);
        std::array<std::vector<Bytes>, 3> streams;
        for (const Surprises& site : surprises_) {
            append_varint(parts[0], 2 * site.events.size() + (site.literals.empty() ? 0 : 1));
            gather(streams[0], site.events);
            if (!site.literals.empty()) {
                const std::array<ByteSpan, 2> literals = encode_literals(site.literals, parts[0]);
                gather(streams[1], literals[0]);
                gather(streams[2], literals[1]);
            }
        }
        for (std::vector<Bytes>& kind : streams) {
            std::ranges::move(kind, std::back_inserter(parts));
        }
        return parts;
    }

private:
    static constexpr std::size_t zone_count = 1024;
    static constexpr std::size_t candidate_count = 5;

    struct Expectation {
        std::uint64_t offset = 0; ///< with `source`, its link
        std::uint32_t source = 0;
        std::uint32_t hits = 0;
    };

    struct Surprises {
        Bytes events;
        std::vector<Literal> literals;
        std::uint32_t unsearched = 0; ///< so many more surprises become literals at once
        std::int32_t futility = 0;    ///< rises with each search for a link that ends in a literal
        std::int32_t trust = 0;       ///< in a link to a neighbour that has been seen only once
        bool tries_neighbour = false;
        SpareLinks spares;
        std::array<Link, candidate_count> candidates{}; ///< links that would have foreseen the last literal
    };

    static std::size_t zone_of(std::uint64_t address) { return (address >> 7 ^ address >> 17) % zone_count; }

    /// Searching is most of the work, so a site whose searches fail makes fewer.
    [[gnu::always_inline]] void add_surprise(std::size_t row, std::uint32_t number, std::uint64_t address) {
        Expectation& site = expectations_[number];
        Surprises& surprises = surprises_[number];
        const std::uint32_t hits = std::exchange(site.hits, 0);
        std::size_t kind = literal_event;
        if (surprises.unsearched > 0) {
            --surprises.unsearched;
        } else {
            kind = find_link(row, number, address, hits);
        }
        neighbours_[zone_of(address)] = number + 1;
        surprises.events.push_back(static_cast<std::uint8_t>(kind + event_kinds * std::min(hits, many_hits)));
        if (hits >= many_hits) [[unlikely]] {
            append_varint(surprises.events, hits - many_hits);
        }
        if (kind == literal_event) {
            surprises.literals.push_back({address, address - last_[number + 1]});
        } else if (kind == new_link_event) {
            append_varint(surprises.events, site.source == 0 ? 0 : 1 + zigzag(std::uint64_t{number} + 1 - site.source));
            append_varint(surprises.events, zigzag(site.offset));
        }
    }

    /// Gives the site a link that leads to `address`, if one is promising, and returns the kind of event.
    [[gnu::noinline]] std::size_t find_link(std::size_t row, std::uint32_t number, std::uint64_t address,
                                            std::uint32_t hits) {
        constexpr std::int32_t patience = 12;
        constexpr std::int32_t searches_in_a_row = 4;
        constexpr std::uint32_t rest = 96;
        Expectation& site = expectations_[number];
        Surprises& surprises = surprises_[number];
        const auto follow = [&](Link next, std::size_t spare) {
            Link current{site.source, site.offset};
            surprises.spares.replace(current, next, spare);
            site = {next.offset, next.source};
            surprises.futility = std::max(surprises.futility - 1, 0);
        };
        if (std::exchange(surprises.tries_neighbour, false)) {
            surprises.trust = std::min(surprises.trust + (hits > 0 ? 1 : -1), 8);
        }

        unsigned fitting = 0;
#pragma GCC unroll 6
        for (std::size_t index = 0; index < SpareLinks::count; ++index) {
            const Link& spare = surprises.spares.links[index];
            fitting |= (address == last_[spare.source] + spare.offset ? 1U : 0U) << index;
        }
        if (fitting != 0) {
            const auto index = static_cast<std::size_t>(std::countr_zero(fitting));
            follow(surprises.spares.links[index], index);
            return index;
        }
        if (const Link* const link = new_link(row, number, address)) {
            follow(*link, SpareLinks::count - 1);
            return new_link_event;
        }
        if (++surprises.futility >= patience) {
            surprises.futility -= searches_in_a_row;
            surprises.unsearched = rest;
        }
        return literal_event;
    }

    /// One that would also have foreseen the site's last literal, or one to an address close by. May be null.
    const Link* new_link(std::size_t row, std::uint32_t number, std::uint64_t address) {
        constexpr std::uint64_t near = 256;
        Surprises& surprises = surprises_[number];
        std::array<Link, candidate_count>& candidates = surprises.candidates;
        const auto source_before = [&](std::size_t rows) { return row >= rows ? numbers_[row - rows] + 1 : 0; };
        const std::array<std::uint32_t, candidate_count> sources{number + 1, 0, neighbours_[zone_of(address)],
                                                                 source_before(2), source_before(3)};
        unsigned repeated = 0;
#pragma GCC unroll 5
        for (std::size_t index = 0; index < candidate_count; ++index) {
            const Link link{sources[index], address - last_[sources[index]]};
            const Link old = std::exchange(candidates[index], link);
            repeated |= (((old.source ^ link.source) | (old.offset ^ link.offset)) == 0 ? 1U : 0U) << index;
        }
        if (repeated != 0) {
            return &candidates[std::countr_zero(repeated)];
        }
        if (const Link& neighbour = candidates[2];
            surprises.trust >= 0 && neighbour.offset + near < 2 * near && neighbour.source != number + 1) {
            surprises.tries_neighbour = true;
            return neighbour.source == source_before(1) ? &candidates[1] : &neighbour;
        }
        // A first address would spoil the steps between literals.
        return surprises.events.empty()
                   ? &*std::ranges::min_element(candidates, {}, [](const Link& link) { return zigzag(link.offset); })
                   : nullptr;
    }

    std::span<const std::uint32_t> numbers_;
    std::vector<Expectation> expectations_;
    std::vector<Surprises> surprises_;
    std::vector<std::uint64_t> last_;                    ///< by source
    std::array<std::uint32_t, zone_count> neighbours_{}; ///< the last source with a surprise in each zone
};

} // namespace

std::vector<Bytes> encode_addresses(std::span<const std::uint32_t> numbers, std::span<const std::uint64_t> addresses,
                                    std::size_t sites) {
    AddressEncoder encoder(numbers, sites);
    encoder.add(addresses);
    return encoder.finish();
}

} // namespace memsample
