#pragma once

// What the encoder and the decoder of addresses agree on. A site expects each address at a fixed offset from
// an earlier one: its own last (a stride), another site's last, or the last of all. Only surprises are stored.

#include <algorithm>
#include <array>
#include <cstdint>

namespace memsample {

struct Link {
    /// 0 for the last address of all, and else a site's number plus one.
    std::uint32_t source = 0;
    std::uint64_t offset = 0;

    bool operator==(const Link&) const = default;
};

/// A site's earlier links, the latest first. Nested strides and sites with several callers move among these.
struct SpareLinks {
    static constexpr std::size_t count = 6;
    std::array<Link, count> links;

    explicit SpareLinks(std::uint32_t own_source) { links.fill({own_source, 0}); }

    /// Makes `next` the current link, in place of the spare at `index`.
    void replace(Link& current, Link next, std::size_t index) {
        // The same steps for any index, as a loop's end could not be predicted.
#pragma GCC unroll 5
        for (std::size_t at = count - 1; at > 0; --at) {
            links[at] = links[at - (at <= index ? 1 : 0)];
        }
        links[0] = current;
        current = next;
    }
};

/// A surprise is one byte: its kind, and the expected addresses before it. Kinds below these choose a spare link.
inline constexpr std::uint8_t new_link_event = SpareLinks::count;
inline constexpr std::uint8_t literal_event = SpareLinks::count + 1;
inline constexpr unsigned event_kinds = literal_event + 1;
/// At this many, the rest of the count follows.
inline constexpr std::uint32_t many_hits = 256 / event_kinds - 1;

/// How one site's literals are stored.
enum class LiteralCode : std::uint8_t {
    steps,   ///< from the site's last address
    offsets, ///< from its lowest literal
    recent,  ///< the number of a value that it has had, or 0 and a step
};

} // namespace memsample
