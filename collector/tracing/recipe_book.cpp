#include "tracing/recipe_book.hpp"

#include "codec/trace_blocks.hpp"

#include <algorithm>

namespace memsample {
namespace {

using agent::Shape;

static_assert(static_cast<SiteRole>(agent::Role::call) == SiteRole::call &&
              static_cast<SiteRole>(agent::Role::stub_jump) == SiteRole::stub_jump);

bool is_sound(const agent::Recipe& recipe, const std::deque<agent::Recipe>& before) {
    const auto fits = [&](std::uint16_t place, unsigned bytes) {
        return place == 0 || place + bytes <= recipe.record_bytes;
    };
    const bool has_lanes =
        recipe.shape == Shape::gathered || recipe.shape == Shape::masked || recipe.shape == Shape::packed;
    const bool follows = recipe.position == 0 || (!before.empty() && before.back().shape != Shape::block &&
                                                  before.back().position + 1 == recipe.position &&
                                                  before.back().record_bytes <= recipe.record_bytes);
    const bool has_sound_lanes = recipe.lanes <= 64 && recipe.size <= 64 && recipe.extra_at != 0 &&
                                 (recipe.shape != Shape::gathered ||
                                  (recipe.index_at != 0 && (recipe.index_bytes == 4 || recipe.index_bytes == 8)));
    return recipe.shape <= Shape::unknown && follows && recipe.record_bytes % 8 == agent::tag_bytes &&
           recipe.record_bytes <= agent::max_record_bytes && (recipe.size > 0 || recipe.shape == Shape::unknown) &&
           (!has_lanes || has_sound_lanes) && fits(recipe.base_at, 8) &&
           fits(recipe.index_at, recipe.shape == Shape::gathered ? recipe.lanes * recipe.index_bytes : 8) &&
           fits(recipe.extra_at, has_lanes && recipe.mask_is_vector ? recipe.lanes * recipe.size : 8);
}

/// Whether its record has only the registers of the accesses so far, as a pass through a block of a trace has.
bool has_plain_values(const agent::Recipe& recipe, const std::vector<Entry>& before) {
    std::size_t needed_bytes = recipe.position > 0 ? before.back().record_bytes : agent::tag_bytes;
    for (const std::size_t place : {recipe.base_at, recipe.index_at}) {
        if (place != 0 && (place % 8 != agent::tag_bytes || place > needed_bytes)) {
            return false;
        }
        needed_bytes += place == needed_bytes ? 8 : 0;
    }
    return recipe.record_bytes == needed_bytes && 2 * (recipe.position + std::size_t{1}) <= max_block_slots &&
           recipe.scale != 0;
}

agent::Recipe read_recipe(ByteReader& reader) {
    auto bytes = reader.read<std::array<std::uint8_t, sizeof(agent::Recipe)>>("recipe");
    // Any other value of a bool is undefined.
    for (std::size_t flag = offsetof(agent::Recipe, is_store); flag <= offsetof(agent::Recipe, mask_is_vector);
         ++flag) {
        bytes.at(flag) &= 1;
    }
    return std::bit_cast<agent::Recipe>(bytes);
}

} // namespace

std::array<std::uint64_t, 2> RecipeBook::identity_of(std::size_t recipe, const Operand& operand) const {
    const bool is_second = recipes_[recipe].position > 0 && recipes_[recipe - 1].pc == operand.pc;
    return {operand.pc, std::uint64_t{recipes_[recipe].code_version} << 32 | operand.size << 2 | (is_second ? 2 : 0) |
                            (operand.is_store ? 1 : 0)};
}

std::uint32_t RecipeBook::operand_number(const Operand& operand) {
    const auto last_recipe = static_cast<std::uint32_t>(recipes_.size() - 1);
    const std::array<std::uint64_t, 2> identity = identity_of(last_recipe, operand);
    for (auto hash = static_cast<std::uint32_t>(WordsHash()(identity));; ++hash) {
        const auto [entry, is_new] = first_recipes_.try_emplace(hash, last_recipe);
        if (is_new) {
            break;
        }
        const std::uint32_t known = entries_[entry->second].operand;
        if (identity_of(entry->second, operands_[known]) == identity) {
            return known;
        }
    }
    operands_.push_back(operand);
    return static_cast<std::uint32_t>(operands_.size() - 1);
}

void RecipeBook::add(std::uint64_t first, ByteSpan recipes) {
    for (ByteReader reader(first == entries_.size() ? recipes : ByteSpan());
         !reader.empty() && entries_.size() < agent::max_recipes;) {
        const agent::Recipe recipe = read_recipe(reader);
        if (recipe.shape == Shape::block &&
            (blocks_.empty() || recipes_[blocks_.back()].cache_offset < recipe.cache_offset)) {
            blocks_.push_back(static_cast<std::uint32_t>(entries_.size()));
            recipes_.push_back(recipe);
            entries_.emplace_back();
            continue;
        }
        if (recipe.shape == Shape::block || !is_sound(recipe, recipes_)) {
            recipes_.emplace_back();
            entries_.emplace_back();
            continue;
        }
        const bool is_masked = recipe.shape == Shape::masked || recipe.shape == Shape::packed;
        const Operand operand{recipe.pc, static_cast<std::uint16_t>(recipe.size * (is_masked ? recipe.lanes : 1)),
                              recipe.is_store, static_cast<SiteRole>(recipe.role)};
        recipes_.push_back(recipe);
        const bool is_simple = recipe.shape == Shape::plain && !recipe.wraps_at_32_bits &&
                               has_plain_values(recipe, entries_) &&
                               (recipe.position == 0 || entries_.back().is_simple);
        entries_.push_back({recipe.displacement, operand_number(operand), recipe.size, recipe.base_at, recipe.index_at,
                            recipe.base_at != 0 ? std::uint8_t{1} : std::uint8_t{0},
                            recipe.index_at != 0 ? recipe.scale : std::uint8_t{0}, recipe.record_bytes, recipe.position,
                            static_cast<std::int8_t>(recipe.in_thread_storage ? -1 : 0), is_simple,
                            static_cast<std::uint8_t>(recipe.base_register % not_a_register),
                            static_cast<std::uint8_t>(recipe.index_register % not_a_register)});
    }
}

OriginalPlace RecipeBook::original_place(std::uint64_t cache_offset) const {
    const auto after = std::ranges::upper_bound(blocks_, cache_offset, {},
                                                [this](std::uint32_t entry) { return recipes_[entry].cache_offset; });
    if (after == blocks_.begin()) {
        return {};
    }
    std::size_t entry = after[-1];
    if (cache_offset - recipes_[entry].cache_offset >= recipes_[entry].size) {
        return {};
    }
    // An interrupt comes after the instruction that stalled.
    while (entry + 1 < entries_.size() && recipes_[entry + 1].shape != Shape::block &&
           recipes_[entry + 1].cache_offset < cache_offset) {
        ++entry;
    }
    const agent::Recipe& last = recipes_[entry];
    const bool is_exact = last.translated_bytes != 0 && cache_offset == last.cache_offset + last.translated_bytes;
    return {last.pc, is_exact ? last.pc + last.length : 0};
}

} // namespace memsample
