#include "advice/member_use.hpp"

#include "profile/type_layout.hpp"

namespace memsample {
namespace {

/// Names the first few members of `type` that the use's instructions touch, and returns the bytes of them all.
std::uint64_t add_members(cause::SparseUse& sparse, const Tables& tables, const DataUse& use, const Type& type) {
    constexpr std::size_t most_named = 4;
    std::map<std::uint64_t, std::pair<std::string, std::uint64_t>> by_offset;
    for (const Id site : use.sites) {
        const SiteType& typed = tables.site_types[site];
        std::string path;
        const FieldPlace field = typed.type == type.id ? field_at(tables, type.id, typed.offset, &path) : FieldPlace{};
        if (field.member != nullptr) {
            by_offset.try_emplace(field.offset, std::move(path),
                                  std::max<std::uint64_t>(field.member->size, tables.sites[site].size));
        }
    }
    std::uint64_t bytes = 0;
    for (const auto& [offset, member] : by_offset) {
        bytes += member.second;
        if (sparse.members.size() < most_named) {
            sparse.members.push_back(member.first);
        }
    }
    return bytes;
}

} // namespace

std::optional<cause::SparseUse> sparse_use_of(const Profile& profile, const DataUse& use) {
    constexpr std::uint64_t samples_for_a_mask = 30;
    const Type* const type = struct_of(profile, use.accesses());
    cause::SparseUse sparse{use.stride, use.used_bytes, use.movement == Movement::strided, use.footprint};
    const std::uint64_t member_bytes = type != nullptr ? add_members(sparse, profile.tables(), use, *type) : 0;
    sparse.type = type != nullptr ? type->id : 0;
    if (sparse.is_in_order && type != nullptr) {
        sparse.used_bytes *= type->size / use.stride;
        sparse.element_bytes = type->size;
    } else if (use.movement == Movement::scattered && member_bytes != 0) {
        sparse.element_bytes = type->size;
        sparse.used_bytes = member_bytes;
    } else if (use.movement == Movement::scattered && use.motion.samples >= samples_for_a_mask) {
        // With no types, the samples still show which bytes of a line are ever used.
        sparse.element_bytes = line_bytes;
        sparse.used_bytes = static_cast<std::uint64_t>(std::popcount(use.motion.bytes_in_line));
    } else if (!sparse.is_in_order) {
        return std::nullopt;
    }
    // The timer sees only the first access to each line. Bursts also see what the code does with the rest.
    const double used_of_a_line = use.is_modelled ? ratio(use.misses.used_bytes, use.misses.misses(0)) : 0;
    if (!sparse.is_in_order) {
        sparse.used_bytes = std::max(sparse.used_bytes, static_cast<std::uint64_t>(used_of_a_line));
    }
    const bool is_sparse = sparse.used_bytes != 0 &&
                           2 * sparse.used_bytes <= std::min(sparse.element_bytes, line_bytes + line_bytes / 4) &&
                           sparse.element_bytes >= line_bytes / 2 && used_of_a_line <= 0.65 * line_bytes;
    return is_sparse ? std::optional(sparse) : std::nullopt;
}

} // namespace memsample
