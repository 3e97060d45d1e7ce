#include "advice/miss_causes.hpp"

#include "advice/loop_shape.hpp"
#include "profile/type_layout.hpp"

namespace memsample {
namespace {

/// The struct that a pair's accesses step over; null if none is known. A loop that uses two members half a struct
/// apart looks like an unrolled one with half the stride.
const Type* stepped_struct(const Profile& profile, const AccessTraits& traits, const Group& pair) {
    const Tables& tables = profile.tables();
    for (const Id id : {profile.objects()[pair.object].type, tables.site_types[pair.site].type}) {
        const Type& type = tables.types[id];
        if (traits.stride != 0 && !tables.members[id].empty() &&
            (type.size == traits.stride || type.size == 2 * traits.stride)) {
            return &type;
        }
    }
    return nullptr;
}

/// The first few members of `type` that a pair's instructions use.
std::vector<std::string> used_members(const Tables& tables, const CodeMeasure& measure, const Group& pair,
                                      const Type& type) {
    constexpr std::size_t most_named = 4;
    std::map<std::uint64_t, std::string> by_offset;
    for (const Group* const cell : measure.cells_of(pair)) {
        const SiteType& typed = tables.site_types[cell->site];
        std::string path;
        if (const FieldPlace field =
                typed.type == type.id ? field_at(tables, type.id, typed.offset, &path) : FieldPlace{};
            field.member != nullptr && by_offset.size() < most_named) {
            by_offset.emplace(field.offset, std::move(path));
        }
    }
    std::vector<std::string> names;
    std::ranges::transform(by_offset, std::back_inserter(names), [](const auto& entry) { return entry.second; });
    return names;
}

cause::SparseUse sparse_use_of(const Profile& profile, const CodeMeasure& measure, const AccessTraits& traits,
                               const Group& pair) {
    const Type* const type = stepped_struct(profile, traits, pair);
    if (type == nullptr) {
        return {traits.stride, traits.used_bytes};
    }
    return {type->size, traits.used_bytes * (type->size / traits.stride), type->id,
            used_members(profile.tables(), measure, pair, *type)};
}

/// For accesses with no stride.
cause::Scattered scatter_of(const DataObject& object, const AccessTraits& traits) {
    constexpr std::uint64_t beyond_tlb = 16 * mib;
    constexpr double few_huge_pages = 0.2;
    const bool lacks_huge_pages =
        traits.evidence.footprint >= beyond_tlb && object.huge_page_share.value_or(1) < few_huge_pages;
    return {traits.follows_links, lacks_huge_pages ? object.huge_page_share : std::nullopt};
}

} // namespace

std::optional<cause::ColumnWalk> column_walk_of(const Evidence& evidence, const CodeMeasure& measure,
                                                const AccessTraits& traits, const Group& pair) {
    const Type* const type = stepped_struct(evidence.profile(), traits, pair);
    const bool steps_over_structs = type != nullptr && type->size == traits.stride;
    const bool walks = traits.crosses_rows || (traits.stride >= shortest_row_bytes && !steps_over_structs &&
                                               visits_many_columns(evidence, measure, pair, traits.stride));
    return walks ? std::optional(cause::ColumnWalk{traits.stride, traits.crosses_rows}) : std::nullopt;
}

Cause cause_of_misses(const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                      const Group& pair) {
    const Profile& profile = evidence.profile();
    if (const auto column = column_walk_of(evidence, measure, traits, pair)) {
        return *column;
    }
    if (traits.is_sparse()) {
        return sparse_use_of(profile, measure, traits, pair);
    }
    const std::uint64_t footprint = traits.evidence.footprint.value_or(0);
    for (const Cache& cache : profile.tables().caches) {
        if (cache.level >= 2 && footprint > cache.size && footprint <= cache.size + cache.size * 3 / 4) {
            return cause::JustTooLarge{cache.level, traits.follows_links};
        }
    }
    return scatter_of(profile.objects()[pair.object], traits);
}

} // namespace memsample
