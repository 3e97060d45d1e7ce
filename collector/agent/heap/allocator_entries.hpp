#pragma once

// The functions by which allocators hand out memory and take it back, and what their arguments mean.

#include <cstdint>
#include <span>
#include <string_view>

namespace memsample::agent {

enum class Effect : std::uint8_t {
    allocates,      ///< returns the block
    allocates_into, ///< stores it where its first argument points, and returns 0
    copies_text,    ///< returns a block that holds a string
    frees,
    reallocates,
    reallocates_or_frees, ///< frees the old block when it fails
    reallocates_into,     ///< its first argument points at the block, and it returns 0
    resizes_in_place,     ///< to its size, plus up to the next argument; returns the usable size
    destroys_heap,        ///< frees all blocks of one of mimalloc's heaps
    maps,
    unmaps,
    remaps,
};

/// An old block is always the first argument, or the second after a heap.
struct Signature {
    Effect effect = Effect::allocates;
    std::uint8_t size_argument = 0;
    bool is_counted = false; ///< the size is the product of that argument and the next
    bool takes_heap = false; ///< a heap comes before all these arguments

    bool operator==(const Signature&) const = default;
};

struct AllocatorEntry {
    std::string_view name;
    Signature signature;
};

/// Entries that a library may have if it defines `witness`. That keeps the agent away from an unrelated function that
/// only shares a name, such as `tc_free`.
struct EntryFamily {
    std::string_view witness;
    std::string_view prefix;
    std::span<const AllocatorEntry> entries;
    bool is_in_c_library = false; ///< the C library's functions of the other families only call these
    bool takes_heap = false;
};

std::span<const EntryFamily> entry_families();

} // namespace memsample::agent
