#include "analysis/layout/sample_typer.hpp"

#include "profile/type_layout.hpp"

#include <map>

namespace memsample {
namespace {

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

/// A block is an array of a type if its typed accesses agree with that, and hardly any don't.
class BlockVotes {
public:
    explicit BlockVotes(const Tables& tables) : tables_(tables) {}

    /// A draw is enough to tell. It is from the whole run, so that a block's type doesn't depend on the selection.
    static Needs needs() {
        return {.fields = {Field::site, Field::region, Field::address}, .draw = Draw{.slices = 16, .rows = 4'000'000}};
    }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const Region& region = tables_.regions[batch[Field::region][row]];
            const SiteType& typed = tables_.site_types[batch[Field::site][row]];
            const std::uint64_t address = batch[Field::address][row];
            if (region.kind == RegionKind::block && address != 0 && is_struct(tables_, typed.type)) {
                const bool agrees = (address - region.start) % tables_.types[typed.type].size == typed.offset;
                ++votes_[{region.id, agrees ? typed.type : 0}];
            }
        }
    }

    void merge(const BlockVotes& other) { votes_.merge(other.votes_); }

    /// By region; 0 where there is none.
    std::vector<Id> winners() const {
        constexpr std::uint64_t fewest_votes = 5;
        constexpr std::uint64_t for_each_against = 10;
        std::map<Id, std::map<Id, std::uint64_t>> by_region;
        votes_.for_each([&](const auto& key, std::uint64_t votes) { by_region[key[0]][key[1]] = votes; });
        std::vector<Id> types(tables_.regions.size());
        for (auto& [region, own] : by_region) {
            const auto [type, votes] =
                *std::ranges::max_element(own, {}, [](const auto& entry) { return entry.second; });
            types[region] = votes >= fewest_votes && for_each_against * own[0] < votes ? type : 0;
        }
        return types;
    }

private:
    const Tables& tables_;
    CellMap<2, std::uint64_t> votes_; ///< by region and type. Type 0 has those against.
};

} // namespace

bool is_struct(const Tables& tables, Id type) {
    return tables.types[type].size != 0 && !tables.members[type].empty();
}

SampleTyper::SampleTyper(const Profile& profile, const StreamChoice& streams, const Job& job)
    : profile_(profile), voted_types_(profile.tables().regions.size()) {
    const Tables& tables = profile.tables();
    for (std::size_t id = 0; id < tables.regions.size(); ++id) {
        allocated_types_.push_back(allocated_type(tables, tables.regions[id]));
    }
    if (tables.heap.mode != HeapMode::off && tables.members.size() > 1) {
        voted_types_ = scan_for(profile, {}, streams, BlockVotes(tables), job).winners();
    }
}

TypeRule SampleTyper::rule_for(Id site, Id region_id, Id object, std::uint64_t address) const {
    const Tables& tables = profile_.tables();
    const Region& region = tables.regions[region_id];
    const SiteType& typed = tables.site_types[site];
    const TypedAccess by_pointer{tables.types[typed.type].id, typed.offset};
    if (address == 0) {
        return {{0, 1}, by_pointer};
    }
    Range addresses{1, UINT64_MAX};
    if (const Id type = profile_.objects()[object].type; is_struct(tables, type)) {
        return {addresses,
                {type},
                address - profile_.objects().offset_in_variable(region_id, address),
                tables.types[type].size};
    }

    // The block's allocation may be known to make an array of structs, which may follow a header.
    const bool is_own_struct =
        is_struct(tables, typed.type) && !is_library_type(tables.texts[tables.types[typed.type].name]);
    const BlockDescription* const block = profile_.objects().block_labels().description_of(region.call);
    if (block != nullptr && is_struct(tables, block->type) && count_of(*block, region.end - region.start) != 0 &&
        (!is_own_struct || tables.types[typed.type].size <= tables.types[block->type].size)) {
        const std::uint64_t first_element = std::max<std::uint64_t>(region.start + block->header_bytes, 1);
        if (address >= first_element) {
            return {{first_element, UINT64_MAX}, {block->type}, first_element, block->element_bytes};
        }
        addresses.end = first_element;
    }

    const Id allocated = is_own_struct ? 0 : allocated_types_[region_id];
    if (const Id type = allocated != 0 ? allocated : voted_types_[region_id]; type != 0) {
        return {addresses, {type}, region.start, tables.types[type].size};
    }
    return {addresses, by_pointer};
}

bool SampleTyper::may_type_by_address(Id region, Id object) const {
    if (allocated_types_[region] != 0 || voted_types_[region] != 0 ||
        is_struct(tables(), profile_.objects()[object].type)) {
        return true;
    }
    const BlockDescription* const block =
        profile_.objects().block_labels().description_of(tables().regions[region].call);
    return block != nullptr && is_struct(tables(), block->type);
}

TypedAccess FieldFinder::field_around(TypedAccess access) {
    constexpr std::size_t remembered = 4096;
    recent_fields_.resize(remembered);
    KnownField& known = recent_fields_[(access.type * golden_ratio + access.offset) % remembered];
    if (known.access.type != access.type || known.access.offset != access.offset) {
        known = {access, field_at(typer_.tables(), access.type, access.offset).offset};
    }
    return {access.type, known.offset};
}

} // namespace memsample
