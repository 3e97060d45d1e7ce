#pragma once

// What the agent knows of an access before it runs. A record is a tag and then the run-time values
// of one pass through a block; the tag names the last recipe that ran, and the others come before it.

#include <cstdint>

namespace memsample::agent {

enum class Shape : std::uint8_t {
    block, ///< no access: `size` bytes of the code cache stand for the block at `pc`
    plain,
    repeated, ///< a `rep` string; `extra_at` has the base register afterwards
    paired,   ///< the same, taking turns with the next recipe
    gathered, ///< one access for each active lane; `index_at` has the vector of indices
    masked,   ///< one access, from the first active lane to the last
    packed,   ///< as many lanes as are active, from the first on
    bit,      ///< `index_at` has a signed bit offset
    unknown,  ///< its address can't be told, and it is only counted
};

enum class Role : std::uint8_t { none, call, function_return, stub_jump };

/// Places in a record count bytes from its start. 0 is the tag's, and so stands for none.
struct Recipe {
    std::uint64_t pc = 0;
    std::uint64_t displacement = 0;
    std::uint32_t cache_offset = 0; ///< of its translation
    std::uint32_t code_version = 0; ///< differs where other code has been mapped at the same pc
    std::uint16_t size = 0;         ///< of a lane, where there are lanes
    std::uint16_t base_at = 0;
    std::uint16_t index_at = 0;
    std::uint16_t extra_at = 0;     ///< the mask, where there are lanes
    std::uint16_t record_bytes = 0; ///< of a record that ends with this recipe
    /// From `cache_offset` to where the instruction has run, and its registers are the program's; 0 if nowhere.
    std::uint16_t translated_bytes = 0;
    std::uint8_t length = 0;   ///< of the instruction
    std::uint8_t position = 0; ///< how many of the block's accesses come before it
    std::uint8_t scale = 1;
    Shape shape = Shape::block;
    std::uint8_t lanes = 0;
    std::uint8_t index_bytes = 0; ///< of each lane's index
    bool is_store = false;
    bool in_thread_storage = false; ///< relative to fs
    bool wraps_at_32_bits = false;
    bool mask_is_vector = false; ///< each lane's sign bit, and not a bit for each lane
    Role role = Role::none;
    /// The registers whose values are at `base_at` and `index_at`. They help to predict those values.
    std::uint8_t base_register = 0;
    std::uint8_t index_register = 0;
};

inline constexpr std::uint32_t tag_bytes = 4;
inline constexpr unsigned recipe_bits = 25;
inline constexpr std::uint32_t max_recipes = 1U << recipe_bits;
inline constexpr std::uint32_t max_record_bytes = 1024;
/// With this, zeros and small numbers are unlike a tag. A killed thread leaves such behind its last whole record.
inline constexpr std::uint32_t tag_mark = 0x5b;

/// A tag has a recipe's number, and above that how many words of 8 bytes follow it.
constexpr std::uint32_t tag_of(std::uint32_t recipe, std::uint32_t record_bytes) {
    return (record_bytes / 8 ^ tag_mark) << recipe_bits | recipe;
}
constexpr std::uint32_t words_of_tag(std::uint32_t tag) {
    return tag >> recipe_bits ^ tag_mark;
}

} // namespace memsample::agent
