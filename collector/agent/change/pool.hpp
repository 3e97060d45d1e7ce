#pragma once

// Blocks that lie side by side in the order of their allocation.
//
// The pool maps *arenas* and cuts them into *slabs*, each for blocks of one size. A thread fills a slab from its start
// to its end, and then takes one that has become half empty, or else a new one. Any thread may free a block, which is
// one store. Nothing takes a lock, so a fork may come at any point. No memory goes back to the system.

#include "support/page_size.hpp"

#include <array>
#include <atomic>
#include <cstddef>

namespace memsample::agent {

/// A block of the pool is smaller than this, and is aligned to no more than a cache line.
inline constexpr std::uint64_t pool_limit_bytes = huge_page_bytes;
inline constexpr std::uint64_t most_pool_alignment = 64;

inline constexpr unsigned arena_bits = 25;

#pragma GCC visibility push(hidden)
/// For each stretch of addresses that could be an arena, the logarithm of its slabs' size; 0 if it is none. An entry is
/// set once, before any block there is given out.
extern std::array<std::uint8_t, std::size_t{1} << (47 - arena_bits)> slab_bits_by_arena;
#pragma GCC visibility pop

void start_pool(bool in_huge_pages);

/// Null if there is no memory.
void* take_from_pool(std::size_t size, std::size_t alignment);

inline bool is_in_pool(const void* block) {
    const std::uint64_t arena = reinterpret_cast<std::uint64_t>(block) >> arena_bits;
    return arena < slab_bits_by_arena.size() && slab_bits_by_arena[arena] != 0;
}

void give_to_pool(void* block);
std::size_t usable_size_in_pool(const void* block);

} // namespace memsample::agent
