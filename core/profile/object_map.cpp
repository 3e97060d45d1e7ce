#include "profile/object_map.hpp"

#include "support/page_size.hpp"
#include "support/units.hpp"

#include <algorithm>

namespace memsample {
namespace {

Naming naming_of(const Region& region) {
    const bool may_have_name = region.kind != RegionKind::stack && region.kind != RegionKind::image &&
                               region.kind != RegionKind::thread_locals && region.kind != RegionKind::neighbourhood;
    // The kernel puts its own descriptions of mappings in brackets.
    return may_have_name && !region.name.empty() && region.name.front() != '[' ? Naming::given : Naming::made_up;
}

DataObject object_for(const Tables& tables, const Region& region) {
    const std::uint64_t size = region.end - region.start;
    switch (region.kind) {
    case RegionKind::heap:
        return {ObjectKind::heap, region.name, size, region.process};
    case RegionKind::stack:
        return {ObjectKind::stack, region.tid != 0 ? fmt::format("[stack of thread {}]", region.tid) : "[thread stack]",
                size, region.process};
    case RegionKind::image:
        return {ObjectKind::global, fmt::format("[static data of {}]", base_name(tables.modules[region.module].path)),
                size, 0, region.module};
    case RegionKind::thread_locals:
        return {ObjectKind::global,
                fmt::format("[thread-local data of {}]", base_name(tables.modules[region.module].path)), size, 0,
                region.module};
    case RegionKind::file:
        return {ObjectKind::mapping, region.name, size};
    case RegionKind::anonymous:
        return {ObjectKind::mapping,
                region.name.empty() ? fmt::format("[anonymous at {:#x}]", region.start) : region.name, size,
                region.process};
    case RegionKind::neighbourhood:
        return {ObjectKind::heap, "[heap]", 0, region.process};
    case RegionKind::named_range:
        return {ObjectKind::heap, region.name, size};
    default:
        return {ObjectKind::unknown, region.name.empty() ? "[unknown]" : region.name};
    }
}

} // namespace

ObjectMap::ObjectMap(const Session& session, const HeapChains& chains, const Job& job)
    : objects_(1), variables_(session.tables().modules.size()), neighbourhoods_(session, chains, job),
      block_labels_(session.tables(), chains) {
    const Tables& tables = session.tables();
    std::map<std::tuple<ObjectKind, Id, Id, std::string>, Id> known;
    // Regions that share a name are one object, as large as their largest set in one process.
    std::map<std::pair<Id, Id>, std::map<std::uint64_t, std::uint64_t>> pieces;
    for (std::size_t id = 0; id < tables.regions.size(); ++id) {
        const Region& region = tables.regions[id];
        if (region.kind == RegionKind::block || region.kind == RegionKind::mapped_block ||
            region.kind == RegionKind::small_blocks) {
            regions_.push_back({0, 0, 0, region.start, region.end});
            continue;
        }
        DataObject object = object_for(tables, region);
        object.naming = naming_of(region);
        const std::uint64_t size = object.size;
        Id& object_id = known[{object.kind, object.process, object.module, object.name}];
        if (object_id == 0) {
            object_id = add(std::move(object));
        }
        std::uint64_t& piece = pieces[{object_id, region.process}][region.start];
        piece = std::max(piece, size);
        regions_.push_back(
            {object_id, region.module < variables_.size() ? region.module : 0, region.base, region.start,
             region.kind == RegionKind::anonymous || region.kind == RegionKind::file ? region.end : 0,
             region.kind == RegionKind::neighbourhood ? neighbourhoods_.leader_of(static_cast<Id>(id)) : 0});
    }
    for (const auto& [owner, sizes] : pieces) {
        std::uint64_t total = 0;
        for (const auto& [place, size] : sizes) {
            total += size;
        }
        // Only the pieces that samples touched are known, which says little of a binary's size.
        DataObject& object = objects_[owner.first];
        object.size = object.module != 0 ? 0 : std::max(object.size, total);
    }
    add_variables(tables);
    name_owners(tables);
    add_blocks(session, chains, job);
    measure_huge_pages(tables);
}

void ObjectMap::measure_huge_pages(const Tables& tables) {
    std::map<Id, std::pair<double, double>> sums;
    for (const Residency& residency : tables.residencies) {
        if (residency.id == 0 || residency.id >= regions_.size()) {
            continue;
        }
        const RegionEntry& entry = regions_[residency.id];
        const Region& region = tables.regions[residency.id];
        const auto add_to = [&](Id object) {
            sums[object].first += static_cast<double>(residency.huge_bytes);
            sums[object].second += static_cast<double>(residency.resident_bytes);
        };
        add_to(entry.object);
        for (const Extent& variable : variables_[entry.module]) {
            const std::uint64_t middle = entry.base + static_cast<std::uint64_t>(variable.offset) + variable.size / 2;
            if (variable.size >= huge_page_bytes && middle >= region.start && middle < region.end) {
                add_to(variable.object);
            }
        }
    }
    for (const auto& [object, sum] : sums) {
        objects_[object].huge_page_share = std::min(ratio(sum.first, sum.second), 1.0);
    }
}

Id ObjectMap::add(DataObject object) {
    objects_.push_back(std::move(object));
    return static_cast<Id>(objects_.size() - 1);
}

void ObjectMap::add_variables(const Tables& tables) {
    std::map<std::pair<Id, std::int64_t>, const Variable*> latest;
    for (const Variable& variable : tables.variables) {
        if (variable.module < variables_.size() && !tables.texts[variable.name].empty()) {
            latest[{variable.module, variable.offset}] = &variable;
        }
    }
    for (const auto& [place, variable] : latest) {
        const Id id = add({ObjectKind::global, tables.texts[variable->name], variable->size, 0, variable->module,
                           tables.texts[variable->file], variable->line, variable->type});
        objects_[id].naming = Naming::variable;
        objects_[id].source = label_of_variable(tables, *variable);
        variables_[variable->module].push_back({variable->offset, variable->size, id});
    }
}

Id ObjectMap::find_by_anchor(std::uint64_t region, std::uint64_t anchor, std::uint64_t site) const {
    // For `table[i - k]`, compilers keep a pointer to before the table, and so into whatever lies there.
    constexpr std::uint64_t likely_bias = 64 * kib;
    constexpr std::uint64_t first_elements = 64;
    const RegionEntry& entry = regions_[region];
    const Id object = find(region, anchor, site);
    // An anchor with its top bit set is no pointer, but an exact distance from an unknown thread pointer.
    if ((entry.module == 0 && entry.end == 0) || anchor >> 63 != 0) {
        return object;
    }
    const std::vector<Extent>& extents = variables_[entry.module];
    const std::uint64_t offset = anchor - entry.base;
    const auto next = std::ranges::upper_bound(extents, static_cast<std::int64_t>(offset), {}, &Extent::offset);
    if (object != 0 && object != entry.object) {
        const std::uint64_t into = offset - static_cast<std::uint64_t>(std::prev(next)->offset);
        return into <= first_elements || std::prev(next)->size - into > likely_bias ? object : 0;
    }
    const bool before_a_variable =
        next != extents.end() && static_cast<std::uint64_t>(next->offset) - offset <= likely_bias;
    const bool near_the_end = entry.end - anchor <= likely_bias && anchor - entry.start > first_elements;
    return before_a_variable || near_the_end ? 0 : object;
}

std::uint64_t ObjectMap::offset_in_variable(std::uint64_t region, std::uint64_t address) const {
    const std::vector<Extent>& extents = variables_[regions_[region].module];
    const std::uint64_t offset = address - regions_[region].base;
    return offset -
           static_cast<std::uint64_t>(
               std::prev(std::ranges::upper_bound(extents, static_cast<std::int64_t>(offset), {}, &Extent::offset))
                   ->offset);
}

ObjectMap::Spot ObjectMap::locate(std::uint64_t region, std::uint64_t address, std::uint64_t site) const {
    const RegionEntry& entry = regions_[region];
    if (address == 0) {
        return {0, {0, 1}};
    }
    if (entry.module != 0) {
        return find_variable(entry, address);
    }
    return {entry.leader != 0 ? find_guess(entry, site) : entry.object, {1, UINT64_MAX}};
}

ObjectMap::Spot ObjectMap::find_variable(const RegionEntry& region, std::uint64_t address) const {
    const std::vector<Extent>& extents = variables_[region.module];
    const std::uint64_t offset = address - region.base;
    const auto after = std::ranges::upper_bound(extents, static_cast<std::int64_t>(offset), {}, &Extent::offset);

    // These say how far the answer holds, on either side of the address.
    std::uint64_t below = UINT64_MAX;
    std::uint64_t above = after != extents.end() ? static_cast<std::uint64_t>(after->offset) - offset : UINT64_MAX;
    Id object = region.object;
    if (after != extents.begin()) {
        const Extent& extent = *std::prev(after);
        const std::uint64_t into = offset - static_cast<std::uint64_t>(extent.offset);
        if (into < extent.size) {
            object = extent.object;
            below = into;
            above = std::min(above, extent.size - into);
        } else {
            below = into - extent.size;
        }
    }
    return {object, {address - std::min(below, address - 1), address + std::min(above, UINT64_MAX - address)}};
}

} // namespace memsample
