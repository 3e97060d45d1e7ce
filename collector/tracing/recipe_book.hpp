#pragma once

#include "convert/original_place.hpp"
#include "model/records.hpp"
#include "protocol/recipe.hpp"
#include "support/bytes.hpp"
#include "support/flat_map.hpp"

#include <deque>

namespace memsample {

/// One memory operand of one instruction, however many blocks it was copied into.
struct Operand {
    std::uint64_t pc = 0;
    std::uint16_t size = 0;
    bool is_store = false;
    SiteRole role = SiteRole::none;

    Id site = 0; ///< 0 until it is needed
    std::uint64_t code_base = 0;
};

/// What a plain access needs of its recipe. It is small, as a program's hot ones should stay in the cache.
struct alignas(32) Entry {
    std::uint64_t displacement = 0;
    std::uint32_t operand = 0;
    std::uint32_t size = 0;
    std::uint16_t base_at = 0;
    std::uint16_t index_at = 0;
    std::uint8_t base_scale = 0; ///< 0 where there is no such register, which spares a branch
    std::uint8_t index_scale = 0;
    std::uint16_t record_bytes = 0; ///< 0 if no record may end here
    std::uint8_t position = 0;
    std::int8_t thread_mask = 0; ///< all ones if the thread pointer is to be added
    bool is_simple = false;      ///< it and those before it in its record need no more than these fields
    std::uint8_t base_register = 0;
    std::uint8_t index_register = 0;

    /// For one that is simple.
    std::uint64_t address_in(const std::uint8_t* record, std::uint64_t thread_pointer) const {
        return value_at<std::uint64_t>(record + base_at) * base_scale +
               value_at<std::uint64_t>(record + index_at) * index_scale + displacement + (thread_pointer & thread_mask);
    }
};

/// The recorder's copy of one code cache's recipes.
class RecipeBook {
public:
    /// Recipes that don't follow on from those it has, or make no sense, can't be used.
    void add(std::uint64_t first, ByteSpan recipes);

    /// By number, both. They are checked: their places all lie within their records.
    const std::deque<agent::Recipe>& recipes() const { return recipes_; }
    const std::vector<Entry>& entries() const { return entries_; }
    std::vector<Operand>& operands() { return operands_; }
    /// For a thread that was interrupted so far into the cache. All zeros if it isn't known.
    OriginalPlace original_place(std::uint64_t cache_offset) const;

private:
    /// Of the last recipe. A new operand gets the next number.
    std::uint32_t operand_number(const Operand& operand);
    std::array<std::uint64_t, 2> identity_of(std::size_t recipe, const Operand& operand) const;

    std::deque<agent::Recipe> recipes_;
    std::vector<Entry> entries_;
    std::vector<Operand> operands_;
    std::vector<std::uint32_t> blocks_; ///< their entries, in the order of their code
    /// The first recipe that had each operand. A compiler has a million, so the key is only a hash. An operand whose
    /// hash is taken has the next free one.
    FlatMap<std::uint32_t, std::uint32_t> first_recipes_;
};

} // namespace memsample
