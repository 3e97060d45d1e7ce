#pragma once

// Translates a planned block. It only writes to the room that it is given, and knows nothing of threads.

#include "translate/block.hpp"

namespace memsample::agent {

inline constexpr std::size_t stub_bytes = 20;
inline constexpr std::size_t lookup_buckets = 1 << 16;

/// Where a translation goes. The arrays have room for the most that a block can need.
struct BlockRoom {
    static constexpr std::size_t max_code_bytes = 16 << 10;
    static constexpr std::size_t max_marks = 1024;
    static constexpr std::size_t max_exits = 48;
    static constexpr std::size_t max_recipes = 2 * BlockPlan::max_steps + BlockPlan::max_branches;

    std::uint8_t* cache = nullptr;
    std::uint8_t* code = nullptr;
    Mark* marks = nullptr;
    Exit* exits = nullptr;
    std::uint8_t* stubs = nullptr; ///< one for each of `exits`
    std::uint32_t first_exit = 0;
    Recipe* recipes = nullptr;
    std::uint32_t first_recipe = 0;
    /// Landings, by the low 16 bits of their pc. It is aligned to its size.
    const std::uint8_t* const* lookup_table = nullptr;
};

struct WrittenBlock {
    std::uint8_t* entry = nullptr;
    /// An entry for indirect branches. It expects their target in rax, and rax and rcx at home.
    std::uint8_t* landing = nullptr;
    std::uint8_t* next_landing = nullptr; ///< the displacement of the jump that it takes for another target
    std::uint8_t* end = nullptr;
    std::size_t marks = 0;
    std::size_t exits = 0;
    std::size_t recipes = 0;
};

WrittenBlock write_block(const BlockPlan& plan, Variant variant, bool with_landing, const BlockRoom& room);

} // namespace memsample::agent
