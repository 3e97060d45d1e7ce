// The part of ObjectMap that makes objects of heap blocks.

#include "profile/heap_history.hpp"
#include "profile/object_map.hpp"
#include "profile/type_layout.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

DataObject allocated_by(const HeapChains& chains, Id chain) {
    const CodePlace& place = chains.place(chain);
    return {.kind = ObjectKind::heap,
            .name = place.describe(),
            .file = place.file,
            .line = place.line,
            .chain = chain,
            .naming = Naming::site};
}

bool is_single_block(const Region& region) {
    return region.kind == RegionKind::block || region.kind == RegionKind::mapped_block;
}

/// A block has a region in each process that inherited it. This gives, for all but the earliest process's, that one.
std::map<Id, Id> find_originals(const Tables& tables) {
    std::vector<const Region*> blocks;
    for (const Region& region : tables.regions) {
        if (is_single_block(region)) {
            blocks.push_back(&region);
        }
    }
    const auto identity = [](const Region* block) { return std::tuple(block->birth, block->start, block->call); };
    std::ranges::sort(blocks, {}, [&](const Region* block) { return std::pair(identity(block), block->process); });
    std::map<Id, Id> originals;
    const Region* original = nullptr;
    for (const Region* block : blocks) {
        if (original == nullptr || identity(block) != identity(original)) {
            original = block;
        } else if (block->process != original->process) {
            originals[block->id] = original->id;
        }
    }
    return originals;
}

/// A chain's temporaries are one object, and so are the rows of a matrix. The few blocks that matter stand alone.
std::set<Id> blocks_standing_alone(const Session& session, const HeapChains& chains,
                                   const std::map<Id, Id>& originals) {
    constexpr double least_share_of_run = 1.0 / 20;
    constexpr double least_share_of_chain = 1.0 / 24;
    const auto cost_of = [&](const Region& block) {
        const std::uint64_t death = block.death != 0 ? block.death * microsecond : session.end_time();
        const double life =
            ratio(death - std::min(death, block.birth * microsecond), session.end_time() - session.start_time());
        return std::pair(life, life * static_cast<double>(block.end - block.start));
    };
    std::map<Id, std::vector<const Region*>> by_chain;
    for (const Region& region : session.tables().regions) {
        if (is_single_block(region) && region.end - region.start >= large_block_bytes &&
            !originals.contains(region.id)) {
            by_chain[chains.of_region(region)].push_back(&region);
        }
    }
    std::set<Id> alone;
    for (const auto& [chain, blocks] : by_chain) {
        double all = 0;
        for (const Region* block : blocks) {
            all += cost_of(*block).second;
        }
        for (const Region* block : blocks) {
            if (const auto [life, cost] = cost_of(*block);
                blocks.size() <= 4 || (life >= least_share_of_run && cost >= least_share_of_chain * all)) {
                alone.insert(block->id);
            }
        }
    }
    return alone;
}

/// A replay of a long run's events would delay every view.
void size_by_peaks(const Session& session, const HeapChains& chains, const Job& job,
                   const std::function<void(Id, const HeapHistory::Chain&)>& take) {
    constexpr std::uint64_t most_events = 5'000'000;
    std::uint64_t events = 0;
    for (const StoredChunk& chunk : session.heap_chunks()) {
        events += chunk.rows;
    }
    if (events <= most_events) {
        for (const HeapHistory history(session, chains, {.times = {Range{}}}, job);
             const auto& [chain, use] : history.chains) {
            take(chain, use);
        }
    }
}

} // namespace

void ObjectMap::name_owners(const Tables& tables) {
    for (const BlockOwner& owner : tables.block_owners) {
        const RegionEntry image{.module = owner.module < variables_.size() ? owner.module : 0};
        const auto offset = static_cast<std::uint64_t>(owner.offset);
        const DataObject& variable = objects_[find_variable(image, offset).object];
        if (variable.name.empty()) {
            continue;
        }
        const auto after = std::ranges::upper_bound(variables_[image.module], owner.offset, {}, &Extent::offset);
        const std::uint64_t into = offset - static_cast<std::uint64_t>(std::prev(after)->offset);
        const Type& type = tables.types[variable.type];
        std::string member;
        if (type.size != 0 && !is_library_type(tables.texts[type.name])) {
            field_at(tables, variable.type, into % type.size, &member);
        }
        const std::uint64_t element = type.size != 0 ? type.size : 8;
        const std::string index =
            into >= element || (type.size != 0 && variable.size > element) ? fmt::format("[{}]", into / element) : "";
        owners_[{owner.address, owner.birth}] = variable.name + index + (member.empty() ? "" : "." + member);
    }
}

std::string_view ObjectMap::owner_of(std::uint64_t address, std::uint64_t birth_microseconds) const {
    const auto found = owners_.find({address, birth_microseconds});
    return found != owners_.end() ? std::string_view(found->second) : "";
}

Id ObjectMap::chain_object(const HeapChains& chains, std::map<Id, Id>& chain_objects, Id chain) {
    Id& object = chain_objects[chain];
    return object = object != 0 ? object : add(allocated_by(chains, chain));
}

void ObjectMap::add_blocks(const Session& session, const HeapChains& chains, const Job& job) {
    const std::size_t first = objects_.size();
    const std::map<Id, Id> originals = find_originals(session.tables());
    const std::set<Id> alone = blocks_standing_alone(session, chains, originals);
    std::map<Id, Id> chain_objects;
    std::map<std::pair<Id, std::string_view>, Id> owned;
    std::set<Id> has_own_name;
    for (const Region& region : session.tables().regions) {
        if (region.id == 0 || regions_[region.id].object != 0 || originals.contains(region.id)) {
            continue;
        }
        const Id chain = chains.of_region(region);
        const std::string_view owner = owner_of(region.start, region.birth);
        Id& id = regions_[region.id].object;
        if (owner.empty() && !alone.contains(region.id)) {
            id = chain_object(chains, chain_objects, chain);
        } else if (const auto earlier = owned.find({chain, owner}); earlier != owned.end()) {
            // A variable that is allocated anew is still one array.
            DataObject& object = objects_[id = earlier->second];
            object.size = std::max(object.size, region.end - region.start);
            object.process = object.process == region.process ? object.process : 0;
            object.death = region.death != 0 ? std::optional(region.death * microsecond) : std::nullopt;
        } else {
            DataObject& object = objects_[id = add(allocated_by(chains, chain))];
            object.size = region.end - region.start;
            object.process = region.process;
            object.birth = region.birth * microsecond;
            object.death = region.death != 0 ? std::optional(region.death * microsecond) : std::nullopt;
            if (!owner.empty()) {
                object.name = owner;
                object.naming = Naming::variable;
                owned[{chain, owner}] = id;
                has_own_name.insert(id);
            }
        }
        objects_[id].kind = region.kind == RegionKind::mapped_block ? ObjectKind::mapping : ObjectKind::heap;
    }
    for (const auto& [inherited, original] : originals) {
        regions_[inherited].object = regions_[original].object;
        objects_[regions_[original].object].process = 0;
    }
    add_guesses(chains, chain_objects, has_own_name);
    if (!chain_objects.empty()) {
        size_by_peaks(session, chains, job, [&](Id chain, const HeapHistory::Chain& use) {
            if (chain_objects.contains(chain)) {
                objects_[chain_objects[chain]].size =
                    static_cast<std::uint64_t>(std::clamp(use.level.peak().value, 0.0, 0x1p62));
            }
        });
    }
    tell_apart(chains, first, has_own_name);
    label_blocks(session.tables(), first);
}

void ObjectMap::label_blocks(const Tables& tables, std::size_t first) {
    std::map<Id, std::vector<LabelledBlock>> blocks;
    for (const Region& region : tables.regions) {
        // A chain's tracked small blocks have no bounds, and so no size.
        if (region.id != 0 && regions_[region.id].object >= first) {
            blocks[regions_[region.id].object].push_back(
                {region.call, region.end - region.start, owner_of(region.start, region.birth)});
        }
    }
    std::map<std::string, std::vector<Id>> namesakes;
    for (const auto& [id, own] : blocks) {
        objects_[id].source = block_labels_.of_blocks(own);
        namesakes[objects_[id].source.text].push_back(id);
    }
    namesakes.erase("");
    // What tells their names apart, a caller or a number, tells their labels apart too.
    for (const auto& [text, ids] : namesakes) {
        for (const Id id : ids.size() > 1 ? ids : std::vector<Id>()) {
            DataObject& object = objects_[id];
            object.source.text += object.distinction;
        }
    }
}

/// Adds a caller to the names that need one, and then a number.
void ObjectMap::tell_apart(const HeapChains& chains, std::size_t first, const std::set<Id>& has_own_name) {
    std::set<Id> used;
    for (auto id = static_cast<Id>(first); id < objects_.size(); ++id) {
        used.insert(!has_own_name.contains(id) ? objects_[id].chain : 0);
    }
    used.erase(0);
    const std::map<Id, std::string> callers = chains.distinctions_among({used.begin(), used.end()});
    std::map<std::string, std::vector<Id>> namesakes;
    for (auto id = static_cast<Id>(first); id < objects_.size(); ++id) {
        DataObject& object = objects_[id];
        if (!has_own_name.contains(id) && callers.contains(object.chain)) {
            object.add_distinction(callers.at(object.chain));
        }
        namesakes[object.name].push_back(id);
    }
    for (auto& [name, ids] : namesakes) {
        std::ranges::stable_sort(ids, {}, [this](Id id) { return objects_[id].birth.value_or(UINT64_MAX); });
        for (std::size_t index = 0; ids.size() > 1 && index < ids.size(); ++index) {
            objects_[ids[index]].add_distinction(fmt::format(" #{}", index + 1));
        }
    }
}

void ObjectMap::add_guesses(const HeapChains& chains, std::map<Id, Id>& chain_objects, std::set<Id>& has_own_name) {
    constexpr std::size_t most_named = 2;
    std::map<std::vector<Id>, Id> by_sites;
    for (const auto& [key, guess] : neighbourhoods_.guesses()) {
        Id& id = guessed_[std::uint64_t{key.first} << 32 | key.second];
        if (guess.size() == 1) {
            id = chain_object(chains, chain_objects, guess.front());
            continue;
        }
        std::vector<Id> sites;
        std::vector<Id> chains_of_sites;
        std::vector<std::string> names;
        for (const Id chain : guess) {
            if (std::ranges::count(sites, chains.site(chain)) == 0 && sites.size() <= most_named) {
                names.push_back(sites.size() < most_named ? chains.place(chain).describe() : "others");
                sites.push_back(sites.size() < most_named ? chains.site(chain) : 0);
                chains_of_sites.push_back(chain);
            }
        }
        chains_of_sites.resize(std::min(chains_of_sites.size(), most_named));
        std::ranges::sort(sites);
        if (!by_sites.contains(sites)) {
            DataObject object = allocated_by(chains, guess.front());
            object.add_distinction(" via several callers");
            object.mixed_chains = guess;
            by_sites[sites] =
                add(sites.size() == 1 ? object
                                      : DataObject{.kind = ObjectKind::heap,
                                                   .name = fmt::format("[mixed heap: {}]", join(names, " or ")),
                                                   .is_mixed = true,
                                                   .mixed_chains = chains_of_sites});
            has_own_name.insert(by_sites[sites]);
        }
        id = by_sites[sites];
    }
}

Id ObjectMap::find_guess(const RegionEntry& region, std::uint64_t site) const {
    const auto found = guessed_.find(std::uint64_t{neighbourhoods_.instruction_of(site)} << 32 | region.leader);
    return found != guessed_.end() ? found->second : region.object;
}

} // namespace memsample
