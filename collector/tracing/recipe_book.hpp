#pragma once

#include "convert/original_place.hpp"
#include "model/records.hpp"
#include "protocol/recipe.hpp"
#include "support/bytes.hpp"
#include "support/hash.hpp"

#include <unordered_map>

namespace memsample {

/// One memory operand of one instruction, however many blocks it was copied into.
struct Operand {
    std::uint64_t pc = 0;
    std::uint16_t size = 0;
    bool is_store = false;
    SiteRole role = SiteRole::none;

    Id site = 0; ///< 0 until it is needed
    std::uint64_t code_base = 0;
    std::uint64_t chunk = 0; ///< the trace chunk in which it has the number below
    std::uint32_t number_in_chunk = 0;
};

/// A checked recipe. Its places all lie within its record.
struct Entry {
    agent::Recipe recipe;
    std::uint32_t operand = 0;
    bool is_simple = false; ///< a plain access, at base plus scaled index plus displacement
};

/// The recorder's copy of one code cache's recipes.
class RecipeBook {
public:
    /// Recipes that don't follow on from those it has, or make no sense, can't be used.
    void add(std::uint64_t first, ByteSpan recipes);

    const std::vector<Entry>& entries() const { return entries_; }
    std::vector<Operand>& operands() { return operands_; }
    /// For a thread that was interrupted so far into the cache. All zeros if it isn't known.
    OriginalPlace original_place(std::uint64_t cache_offset) const;

private:
    std::vector<Entry> entries_;
    std::vector<Operand> operands_;
    std::vector<std::uint32_t> blocks_; ///< their entries, in the order of their code
    std::unordered_map<std::array<std::uint64_t, 2>, std::uint32_t, WordsHash> operand_numbers_;
};

} // namespace memsample
