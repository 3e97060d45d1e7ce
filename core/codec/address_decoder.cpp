#include "codec/address_decoder.hpp"

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

/// Fills `count` places from `end` on with copies of the `length` before it. Each copy is twice as long as the last.
std::uint32_t* repeat_last(std::uint32_t* end, std::size_t length, std::size_t count) {
    const std::uint32_t* const first = end - length;
    for (const std::uint32_t* const last = end + count; end < last;) {
        end = std::copy_n(first, std::min(end - first, last - end), end);
    }
    return end;
}

} // namespace

AddressDecoder::AddressDecoder(ByteReader reader, std::size_t sites)
    : expectations_(sites), last_(sites + 1), steps_(sites + 1) {
    std::vector<std::array<std::uint64_t, 3>> sizes(sites);
    surprises_.reserve(sites);
    for (std::uint32_t number = 0; number < sites; ++number) {
        expectations_[number].link.source = number + 1;
        Surprises& site = surprises_.emplace_back(Surprises{SpareLinks(number + 1)});
        const std::uint64_t events = reader.varint("the size of a site's events");
        sizes[number][0] = events / 2;
        if (events % 2 != 0) {
            sizes[number][1] = reader.varint("the size of a site's literals");
            sizes[number][2] = reader.varint("the size of a site's literals");
            const std::uint64_t coding = reader.varint("literal code");
            site.code = static_cast<LiteralCode>(coding % 4);
            site.shift = static_cast<std::uint8_t>(coding / 4 % 16);
            site.lowest = site.code == LiteralCode::offsets ? reader.varint("lowest literal") : 0;
        }
    }
    for (std::size_t stream = 0; stream < 3; ++stream) {
        for (std::uint32_t number = 0; number < sites; ++number) {
            (stream == 0 ? surprises_[number].events : surprises_[number].literals.at(stream - 1)) =
                ByteReader(reader.take(sizes[number].at(stream), "a site's stream"));
        }
    }
    for (std::uint32_t number = 0; number < sites; ++number) {
        read_event(number);
    }
}

void AddressDecoder::read_event(std::uint32_t number) {
    Surprises& site = surprises_[number];
    if (site.events.empty()) {
        expectations_[number].hits = UINT64_MAX;
        return;
    }
    const auto event = site.events.read<std::uint8_t>("event");
    site.next_kind = event % event_kinds;
    const std::uint32_t hits = event / event_kinds;
    expectations_[number].hits = hits < many_hits ? hits : hits + site.events.varint("hits");
}

std::uint64_t AddressDecoder::read_literal(std::uint32_t number) {
    Surprises& site = surprises_[number];
    const auto read = [&]() -> std::uint64_t {
        const auto low = site.literals[0].read<std::uint8_t>("literal");
        return low < 0x80 ? low : (low & 0x7fU) | site.literals[1].varint("literal") << 7;
    };
    if (site.code == LiteralCode::offsets) {
        return site.lowest + (read() << site.shift);
    }
    if (const std::uint64_t known = site.code == LiteralCode::recent ? read() : 0; known != 0) {
        if (known > site.recent.size()) {
            throw FormatError("a site repeats an address that it hasn't had");
        }
        return site.recent[known - 1];
    }
    const std::uint64_t address = last_[number + 1] + (unzigzag(read()) << site.shift);
    if (site.code == LiteralCode::recent) {
        site.recent.push_back(address);
    }
    return address;
}

std::uint64_t AddressDecoder::read_surprise(std::uint32_t number) {
    Surprises& site = surprises_[number];
    Link& link = expectations_[number].link;
    if (site.next_kind < SpareLinks::count) {
        site.spares.replace(link, site.spares.links[site.next_kind], site.next_kind);
    } else if (site.next_kind == new_link_event) {
        const std::uint64_t coded = site.events.varint("link source");
        const std::uint64_t source = coded == 0 ? 0 : number + 1 - unzigzag(coded - 1);
        if (source >= last_.size()) {
            throw FormatError("a link has no site");
        }
        site.spares.replace(link, {static_cast<std::uint32_t>(source), unzigzag(site.events.varint("link offset"))},
                            SpareLinks::count - 1);
    }
    const std::uint64_t address =
        site.next_kind == literal_event ? read_literal(number) : last_[link.source] + link.offset;
    read_event(number);
    ++surprise_count_;
    return address;
}

std::size_t AddressDecoder::extend(std::span<const std::uint32_t> path, std::size_t passes, std::uint64_t* out) {
    const std::size_t length = path.size();
    const std::uint64_t* const last_pass = out - length;
    const std::uint64_t* const pass_before = last_pass - length;
    for (std::size_t at = 0; at < length; ++at) {
        passes = std::min(passes, expectations_[path[at]].hits);
        steps_[0] = steps_[path[at] + 1] = last_pass[at] - pass_before[at];
    }
    // A site moves as its source does, and so keeps its step only if that is the source's too.
    for (const std::uint32_t number : path) {
        passes = steps_[number + 1] == steps_[expectations_[number].link.source] ? passes : 0;
        steps_[0] = steps_[number + 1];
    }
    for (std::size_t at = 0; at < length; ++at) {
        const std::uint64_t step = std::exchange(steps_[path[at] + 1], 0);
        std::uint64_t address = last_pass[at];
        for (std::size_t pass = 0; pass < passes; ++pass) {
            out[pass * length + at] = address += step;
        }
        last_[0] = last_[path[at] + 1] = address;
        expectations_[path[at]].hits -= passes;
    }
    return passes;
}

void AddressDecoder::decode(std::span<const std::uint32_t> path, std::size_t passes, std::uint32_t* numbers,
                            std::uint64_t* out) {
    constexpr std::size_t worth_a_run = 4;
    Expectation* const expectations = expectations_.data();
    std::uint64_t* const last = last_.data();
    for (unsigned calm_passes = 0; passes > 0;) {
        const std::uint64_t surprises = surprise_count_;
        for (const std::uint32_t number : path) {
            Expectation& site = expectations[number];
            *numbers++ = number;
            *out++ = last[0] = last[number + 1] =
                site.hits-- > 0 ? last[site.link.source] + site.link.offset : read_surprise(number);
        }
        --passes;
        calm_passes = surprises == surprise_count_ ? calm_passes + 1 : 0;
        if (calm_passes == 2 && passes >= worth_a_run) {
            const std::size_t done = extend(path, passes, out);
            numbers = repeat_last(numbers, path.size(), done * path.size());
            out += done * path.size();
            passes -= done;
            calm_passes = 0;
        }
    }
}

} // namespace memsample
