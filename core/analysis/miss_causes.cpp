#include "analysis/miss_causes.hpp"

#include "analysis/loop_shape.hpp"
#include "analysis/type_layout.hpp"
#include "support/text.hpp"

#include <algorithm>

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

/// The members of `type` that a pair's instructions use, like `, such as mass and alive`; empty if none is known.
std::string members_text(const Tables& tables, const CodeMeasure& measure, const Group& pair, const Type& type) {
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
    return names.empty() ? "" : fmt::format(", such as {}", join(names, " and "));
}

void explain_sparse_use(Finding& finding, const Profile& profile, const CodeMeasure& measure,
                        const AccessTraits& traits, const Group& pair) {
    const Tables& tables = profile.tables();
    const Type* const type = stepped_struct(profile, traits, pair);
    const std::uint64_t stride = type != nullptr ? type->size : traits.stride;
    const std::uint64_t used = traits.used_bytes * (stride / traits.stride);
    finding.text += fmt::format(
        " Its loop steps {} bytes at a time{} and uses only {} of them{}, so most of each line is "
        "fetched for nothing.",
        format_count(stride),
        type != nullptr ? fmt::format(", from one {} to the next,", tables.texts[type->name]) : "",
        used != 0 ? std::to_string(used) : "a few", type != nullptr ? members_text(tables, measure, pair, *type) : "");
    finding.remedy = type != nullptr
                         ? "Keep the hot members in an array of their own; the fields view shows which they are."
                         : "Keep what the loop uses of each element in an array of its own.";
}

/// For accesses with no stride.
std::string scatter_remedy(const DataObject& object, const AccessTraits& traits) {
    constexpr std::uint64_t beyond_tlb = 16 * mib;
    std::string remedy = traits.follows_links
                             ? links_remedy
                             : "Shrink the data, bring accesses to one place closer in time, or prefetch.";
    if (traits.footprint >= beyond_tlb && object.huge_page_share && *object.huge_page_share < 0.2) {
        remedy += fmt::format(" Huge pages cover {:.0f}% of it; madvise(MADV_HUGEPAGE) may spare TLB misses.",
                              100 * *object.huge_page_share);
    }
    return remedy;
}

} // namespace

bool walks_a_column(const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                    const Group& pair) {
    constexpr std::uint64_t shortest_row = 256;
    const Type* const type = stepped_struct(evidence.profile(), traits, pair);
    const bool steps_over_structs = type != nullptr && type->size == traits.stride;
    return traits.crosses_rows || (traits.stride >= shortest_row && !steps_over_structs &&
                                   visits_many_columns(evidence, measure, pair, traits.stride));
}

void explain_column(Finding& finding, const AccessTraits& traits) {
    if (traits.crosses_rows) {
        finding.text +=
            " Its loop takes the same element of one row after another, as in a walk down a column, so each "
            "access needs another line.";
        finding.remedy =
            "Let the inner loop run along a row: swap the loops if they nest, or store the data by columns.";
        return;
    }
    finding.text +=
        fmt::format(" It steps {} bytes at a time, as in a walk down a column, so each access needs another line.",
                    format_count(traits.stride));
    finding.remedy = "Swap the loops so that the inner one runs along memory, or work in tiles.";
}

void explain_misses(Finding& finding, const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                    const Group& pair) {
    const Profile& profile = evidence.profile();
    const std::vector<Cache>& caches = profile.tables().caches;
    const auto just_missed = std::ranges::find_if(caches, [&](const Cache& cache) {
        return cache.level >= 2 && traits.footprint > cache.size && traits.footprint <= cache.size + cache.size * 3 / 4;
    });
    finding.text += traits.evidence;
    if (walks_a_column(evidence, measure, traits, pair)) {
        finding.kind = "column-walk";
        explain_column(finding, traits);
    } else if (traits.is_sparse()) {
        finding.kind = "sparse-lines";
        explain_sparse_use(finding, profile, measure, traits, pair);
    } else if (just_missed != caches.end()) {
        finding.kind = "working-set";
        finding.remedy = fmt::format(
            "That is just above L{}: smaller elements, or working in blocks, could make it fit.", just_missed->level);
        finding.remedy += traits.follows_links ? fmt::format(" {}", links_remedy) : "";
    } else {
        finding.remedy = scatter_remedy(profile.objects()[pair.object], traits);
    }
}

} // namespace memsample
