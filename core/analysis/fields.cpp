#include "analysis/fields.hpp"

#include "analysis/object_votes.hpp"

#include <algorithm>

namespace memsample {
namespace {

Id commonest(const std::map<Id, double>& weights) {
    return weights.empty()
               ? 0
               : std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

bool is_struct(const Tables& tables, Id type) {
    return tables.types[type].size != 0 && !tables.members[type].empty();
}

/// By the variable that the allocator's result went to; 0 if it is not known.
Id allocated_type(const Tables& tables, const Region& region) {
    Id call = region.kind == RegionKind::block ? region.call : 0;
    while (call != 0 && is_runtime_library(tables.modules[tables.sites[tables.calls[call].site].module].path)) {
        call = tables.calls[call].caller < call ? tables.calls[call].caller : 0;
    }
    const SiteType& typed = tables.site_types[tables.calls[call].site];
    return is_struct(tables, typed.type) && typed.offset == 0 &&
                   (region.end - region.start) % tables.types[typed.type].size == 0
               ? typed.type
               : 0;
}

/// In a block whose allocation is known to make an array of structs.
TypedAccess element_at(const Profile& profile, const Region& region, std::uint64_t address) {
    const BlockDescription* const block = profile.objects().block_labels().description_of(region.call);
    if (block == nullptr || !is_struct(profile.tables(), block->type) ||
        count_of(*block, region.end - region.start) == 0 || address < region.start + block->header_bytes) {
        return {};
    }
    return {block->type, (address - region.start - block->header_bytes) % block->element_bytes};
}

} // namespace

SampleTyper::SampleTyper(const Profile& profile, const StreamChoice& streams, const Selection& selection,
                         const Job& job)
    : profile_(profile) {
    constexpr double fewest_votes = 5;
    const Tables& tables = profile.tables();
    for (std::size_t id = 0; id < tables.regions.size(); ++id) {
        allocated_types_.push_back(allocated_type(tables, tables.regions[id]));
    }
    if (tables.heap.mode == HeapMode::off || tables.members.size() <= 1) {
        return;
    }
    // A block is an array of a type if its typed accesses agree with that, and hardly any don't.
    std::map<Id, std::map<Id, double>> votes;
    const Selection some{.preview_samples = selection.preview_samples != 0 ? selection.preview_samples : 4'000'000};
    for (Cursor cursor(profile, some, streams, {{Field::site, Field::region, Field::address}}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const Region& region = tables.regions[(*batch)[Field::region][row]];
            const SiteType& typed = tables.site_types[(*batch)[Field::site][row]];
            const std::uint64_t address = (*batch)[Field::address][row];
            if (region.kind == RegionKind::block && address != 0 && is_struct(tables, typed.type)) {
                ++votes[region.id]
                       [(address - region.start) % tables.types[typed.type].size == typed.offset ? typed.type : 0];
            }
        }
    }
    for (auto& [region, own] : votes) {
        if (const Id type = commonest(own); own[type] >= fewest_votes && 10 * own[0] < own[type]) {
            block_types_[region] = type;
        }
    }
}

TypedAccess SampleTyper::type_of(const Batch& batch, std::size_t row) const {
    const Tables& tables = profile_.tables();
    const std::uint64_t address = batch[Field::address][row];
    const auto region = static_cast<Id>(batch[Field::region][row]);
    if (const Id type = profile_.objects()[batch.objects[row]].type; address != 0 && is_struct(tables, type)) {
        return {type, profile_.objects().offset_in_variable(region, address) % tables.types[type].size};
    }
    const SiteType& typed = tables.site_types[batch[Field::site][row]];
    const bool is_own_struct =
        is_struct(tables, typed.type) && !is_library_type(tables.texts[tables.types[typed.type].name]);
    const auto voted = block_types_.find(region);
    if (const TypedAccess element = element_at(profile_, tables.regions[region], address);
        element.type != 0 && (!is_own_struct || tables.types[typed.type].size <= tables.types[element.type].size)) {
        return element;
    }
    const Id allocated = is_own_struct ? 0 : allocated_types_[region];
    if (const Id type = allocated != 0 || voted == block_types_.end() ? allocated : voted->second;
        type != 0 && address != 0) {
        return {type, (address - tables.regions[region].start) % tables.types[type].size};
    }
    return {tables.types[typed.type].id, typed.offset};
}

FieldBreakdown tally_fields(const Profile& profile, const Selection& selection, const Job& job) {
    struct Gathered {
        FieldTally field;
        std::map<Id, double> sites;
        ObjectVotes objects;
    };
    const Tables& tables = profile.tables();
    FieldBreakdown breakdown{fittest_streams(profile, selection)};
    breakdown.streams.drops_made_up = true;
    const SampleTyper typer(profile, breakdown.streams, selection, job);
    std::map<std::pair<Id, std::uint64_t>, Gathered> all;
    for (Cursor cursor(profile, selection, breakdown.streams,
                       {{Field::site, Field::weight, Field::latency, Field::outcome}, true}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const Site& site = tables.sites[(*batch)[Field::site][row]];
            const std::uint64_t weight = (*batch)[Field::weight][row];
            if (site.kind == AccessKind::unknown && (*batch)[Field::address][row] == 0) {
                continue;
            }
            Tally* tally = &breakdown.untyped;
            if (const TypedAccess access = typer.type_of(*batch, row); access.type != 0) {
                const std::uint64_t offset = field_at(tables, access.type, access.offset).offset;
                Gathered& gathered = all[{access.type, offset}];
                gathered.field.widest = std::max<std::uint64_t>(gathered.field.widest, site.size);
                const double vote = vote_of(weight);
                gathered.sites[site.id] += vote;
                gathered.objects.add(static_cast<Id>(batch->objects[row]), vote);
                tally = &gathered.field.tally;
            }
            tally->add(site, (*batch)[Field::address][row], (*batch)[Field::anchor][row], weight);
            tally->add_measurement(batch->measurement(tables, row));
        }
    }
    breakdown.total = breakdown.untyped;
    for (const auto& [key, gathered] : all) {
        breakdown.fields.push_back({key.first, key.second, gathered.field.widest, gathered.field.tally,
                                    commonest(gathered.sites), gathered.objects.top()});
        breakdown.total += gathered.field.tally;
    }
    std::ranges::stable_sort(breakdown.fields, std::greater(),
                             [](const FieldTally& field) { return field.tally.weight; });
    return breakdown;
}

std::vector<TypeHeat> heat_of_types(const Tables& tables, const FieldBreakdown& breakdown) {
    using State = TypeHeat::State;
    std::map<Id, std::vector<const FieldTally*>> by_type;
    for (const FieldTally& field : breakdown.fields) {
        if (is_struct(tables, field.type)) {
            by_type[field.type].push_back(&field);
        }
    }
    std::vector<TypeHeat> types;
    for (const auto& [type, fields] : by_type) {
        TypeHeat& heat = types.emplace_back(TypeHeat{type});
        for (const FieldTally* field : fields) {
            heat.tally += field->tally;
        }
        std::uint64_t counted_to = 0;
        for (LaidOutField& laid_out : lay_out(tables, type)) {
            TypeHeat::Part part{std::move(laid_out)};
            const std::uint64_t end = part.field.offset + part.field.size;
            for (const FieldTally* field : fields) {
                part.samples +=
                    field->offset < end && field->offset + std::max<std::uint64_t>(field->widest, 1) > part.field.offset
                        ? field->tally.samples
                        : 0;
            }
            part.state = part.field.path.empty()                    ? State::padding
                         : 100 * part.samples >= heat.tally.samples ? State::hot
                                                                    : State::cold;
            // The members of a union overlap.
            heat.bytes.at(static_cast<std::size_t>(part.state)) +=
                end - std::min(end, std::max(counted_to, part.field.offset));
            counted_to = std::max(counted_to, end);
            heat.parts.push_back(std::move(part));
        }
    }
    std::ranges::stable_sort(types, std::greater(), [](const TypeHeat& heat) { return heat.tally.weight; });
    return types;
}

} // namespace memsample
