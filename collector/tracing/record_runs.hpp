#pragma once

// Reads the accesses of one record, whatever their shapes are.

#include "tracing/recipe_book.hpp"

namespace memsample {

struct Touch {
    std::uint64_t address;
    std::uint32_t operand;
    std::uint32_t size;
};

/// Accesses that lie side by side. Only a string instruction makes more than one.
struct TouchRun {
    Touch first;
    Touch partner{}; ///< takes turns with the first, unless its size is 0
    std::uint64_t count = 1;
    bool is_backwards = false;

    bool has_partner() const { return partner.size != 0; }
    /// How far the one with this index is from the first.
    std::uint64_t offset_of(std::uint64_t index) const { return (is_backwards ? 0 - index : index) * first.size; }
};

/// The entry that a record's tag names. It is null if the record makes no sense.
inline const Entry* last_entry(std::span<const Entry> entries, const std::uint8_t* record, std::size_t bytes_left) {
    const auto tag = value_at<std::uint32_t>(record);
    const std::uint32_t number = tag % agent::max_recipes;
    const Entry* const entry = number < entries.size() ? &entries[number] : nullptr;
    return entry != nullptr && std::size_t{entry->record_bytes} - 1 < bytes_left &&
                   tag == agent::tag_of(number, entry->record_bytes)
               ? entry
               : nullptr;
}

/// Adds a record's runs to `runs`, and returns how many of its accesses have no known address.
std::size_t read_runs(const RecipeBook& book, const Entry& last, const std::uint8_t* record,
                      std::uint64_t thread_pointer, std::vector<TouchRun>& runs);

} // namespace memsample
