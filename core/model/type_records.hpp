#pragma once

// What a session holds of types, and of how instructions use them. docs/file-format.md describes every field.

#include "model/records.hpp"

namespace memsample {

/// A struct, class or union, or a scalar with no members.
struct Type {
    Id id = 0;
    Id name = 0;
    std::uint64_t size = 0;
};

struct Member {
    Id owner = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    Id name = 0; ///< none for a base class or an anonymous member
    Id type = 0; ///< if it, or each of its elements, has members. It has a lower id than the owner.
    bool is_array = false;
};

/// What a site accesses, by the type of the pointer that it uses.
struct SiteType {
    Id id = 0; ///< the site's
    Id type = 0;
    std::uint64_t offset = 0;
};

/// What the source says of the large blocks that one call allocates. What is not known is 0.
struct BlockDescription {
    Id call = 0;
    Id variable = 0;                 ///< a text, such as `grid->cells`
    Id type_name = 0;                ///< a text
    Id type = 0;                     ///< of the elements, if they have members
    std::uint64_t element_bytes = 0; ///< 0 if the block may not be an array of the type
    std::uint64_t header_bytes = 0;  ///< before the first element, where `new[]` keeps the count
    Id module = 0;                   ///< of the line that asks for the block, which is outside any wrapper
    Id file = 0;
    std::uint32_t line = 0;
};

/// What the code around a site shows of its accesses.
struct Usage {
    Id id = 0;                    ///< the site's
    std::int64_t stride = 0;      ///< in its innermost loop; 0 if it has none that is known
    std::uint64_t used_bytes = 0; ///< of each stride, by all of that loop
    bool is_updated = false;      ///< it loads what is then stored back
    bool follows_links = false;   ///< its address comes from a load that depends on its own last result
    bool crosses_rows = false;    ///< it takes one column from rows that a table points to

    bool operator==(const Usage&) const = default;
};

/// One round of the innermost loop around a site, as its code shows it. A later row replaces an earlier one.
struct LoopShape {
    Id id = 0;               ///< the site's
    std::uint64_t first = 0; ///< with `last`, the lowest and the highest offset of an instruction in the round
    std::uint64_t last = 0;
    std::uint32_t instructions = 0;
    std::uint32_t accesses = 0;
    std::uint32_t branches = 0; ///< that are conditional, with the one that ends the loop
    // With all its data in L1, a round takes the longer of these two, which are in hundredths of a cycle.
    std::uint32_t chained_cycles = 0;     ///< for results that each round needs of the one before
    std::uint32_t issue_cycles = 0;       ///< for the number of its instructions
    std::uint64_t streamed_bytes = 0;     ///< by which its accesses that skip no line move on, together
    std::uint64_t written_bytes = 0;      ///< the part of those that it writes
    std::int64_t advance = 0;             ///< of the site's own address; 0 if it has none that is even
    std::uint64_t rounds = 0;             ///< the most that a sample found left to do; 0 if unknown
    std::uint32_t lines_at_one_place = 0; ///< the most different ones that it touches at one offset within their pages
    bool calls = false;
    bool prefetches = false;
    bool spins = false; ///< It only waits for another thread.
    bool stays = false; ///< The site's own address is the same in every round.
};

} // namespace memsample
