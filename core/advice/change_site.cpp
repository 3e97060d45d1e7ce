#include "advice/change_site.hpp"

#include "scan/selection.hpp"

namespace memsample {
namespace {

/// A call that asked for memory, and its chain.
using Allocations = std::set<std::pair<Id, Id>>;

Allocations all_allocations(const Profile& profile) {
    Allocations allocations;
    for (const StoredChunk& chunk : profile.session().heap_chunks()) {
        for (const HeapEvent& event : profile.session().read_heap_events(chunk)) {
            if (event.change == HeapChange::allocated && event.call != 0) {
                allocations.emplace(event.call, profile.chains().of_call(event.call, event.is_mapping));
            }
        }
    }
    return allocations;
}

void add_place(std::vector<std::string>& places, const std::string& place) {
    if (std::ranges::count(places, place) == 0) {
        places.push_back(place);
    }
}

/// Blocks that drew no sample are no object, and still go by their line and their function.
bool chain_goes_by(const CodePlace& place, const std::string& name) {
    CodePlace function = place;
    function.line = 0;
    return name == place_to_edit(place) || name == place.describe() || name_matches(name, function.describe());
}

/// The instructions of a call chain, innermost first. One instruction can have several sites.
using Instructions = std::vector<std::pair<Id, std::uint64_t>>;

/// Makes the shortest rules that hold for the chosen chains, and for no other that the recording saw.
class CallFinder {
public:
    CallFinder(const Profile& profile, std::size_t most_depth) : profile_(profile), most_depth_(most_depth) {}

    void add_other(Id call) {
        Instructions start;
        for (const Id site : from_named_site(call).sites) {
            start.push_back(instruction_of(site));
            others_.insert(start);
        }
    }

    /// After all the others.
    void add_chosen(Id call) {
        SiteCall found = from_named_site(call);
        Instructions start;
        for (const Id site : found.sites) {
            start.push_back(instruction_of(site));
            if (!others_.contains(start)) {
                break;
            }
        }
        found.sites.resize(start.size());
        SiteCall& known = chosen_[start];
        known = {found.sites, std::max(known.frames_inside, found.frames_inside)};
    }

    std::vector<SiteCall> calls() const {
        std::vector<SiteCall> calls;
        for (const auto& [instructions, call] : chosen_) {
            if (!instructions.empty()) {
                calls.push_back(call);
            }
        }
        return calls;
    }

private:
    std::pair<Id, std::uint64_t> instruction_of(Id site) const {
        return {profile_.tables().sites[site].module, profile_.tables().sites[site].offset};
    }

    SiteCall from_named_site(Id call) const {
        const Tables& tables = profile_.tables();
        std::vector<Id> sites = sites_of_calls(tables, profile_.chains().naming_call(call));
        const std::size_t inside = sites_of_calls(tables, call).size() - sites.size();
        // Only a binary's code is at the same place in the next run.
        sites.erase(
            std::ranges::find_if(sites, [&](Id site) { return !tables.modules[tables.sites[site].module].was_read; }),
            sites.end());
        sites.resize(std::min(sites.size(), most_depth_));
        return {sites, static_cast<std::uint32_t>(inside)};
    }

    const Profile& profile_;
    std::size_t most_depth_;
    std::set<Instructions> others_; ///< with each of their starts
    std::map<Instructions, SiteCall> chosen_;
};

void add_variable(ChangeSite& site, const Tables& tables, const DataObject& object) {
    for (const Variable& variable : tables.variables) {
        if (variable.module == object.module && tables.texts[variable.name] == object.name &&
            variable.offset < thread_local_origin) {
            site.variables.push_back(variable);
            add_place(site.places, object.line != 0 ? file_and_line(object.file, object.line) : object.name);
            return;
        }
    }
}

/// Of the small blocks, a recording tracks only a draw.
bool may_have_missed_sites(const Profile& profile) {
    return profile.tables().heap.mode == HeapMode::sampled;
}

std::string why_no_site(const Profile& profile, const std::string& name, const std::set<Id>& chains, bool is_object) {
    if (std::ranges::any_of(chains, [&](Id chain) { return profile.chains().is_in_python(chain); })) {
        return "The agent can't tell one line of Python from another; leave the site out.";
    }
    if (profile.tables().heap.mode == HeapMode::off) {
        return "The recording has no allocations, as its heap was not tracked.";
    }
    if (is_object) {
        return fmt::format("{} is not a variable, and no line is known that allocates it.", name);
    }
    return fmt::format("{}: the recording has no data called {}, and no allocation there. {}",
                       may_have_missed_sites(profile) ? "The site was never reached, or is one that sampling missed"
                                                      : "The site was never reached",
                       name,
                       may_have_missed_sites(profile) ? "Leave out --from, or record with --heap all."
                                                      : "`memsample report --view objects` lists the names.");
}

} // namespace

std::string place_to_edit(const CodePlace& place) {
    return place.line != 0 ? file_and_line(place.file, place.line) : place.describe();
}

ChangeSite find_change_site(const Profile& profile, const std::string& name, std::size_t most_depth) {
    const HeapChains& chains = profile.chains();
    ChangeSite site;
    std::set<Id> chosen;
    const std::vector<char> named = objects_named(profile, name);
    for (Id id = 1; id < named.size(); ++id) {
        const DataObject& object = profile.objects()[id];
        if (named[id] != 0 && !object.mixed_chains.empty()) {
            chosen.insert(object.mixed_chains.begin(), object.mixed_chains.end());
        } else if (named[id] != 0 && object.chain != 0) {
            chosen.insert(object.chain);
        } else if (named[id] != 0 && object.naming == Naming::variable) {
            add_variable(site, profile.tables(), object);
        }
    }
    const Allocations allocations = all_allocations(profile);
    for (const auto& [call, chain] : allocations) {
        if (chain_goes_by(chains.place(chain), name)) {
            chosen.insert(chain);
        }
    }

    CallFinder finder(profile, most_depth);
    for (const auto& [call, chain] : allocations) {
        if (!chosen.contains(chain)) {
            finder.add_other(call);
        }
    }
    for (const auto& [call, chain] : allocations) {
        if (chosen.contains(chain) && !chains.is_in_python(chain)) {
            finder.add_chosen(call);
            add_place(site.places, place_to_edit(chains.place(chain)));
        }
    }
    site.calls = finder.calls();
    if (site.calls.empty() && site.variables.empty()) {
        const bool is_object = std::ranges::count(named, 1) > 0;
        site.obstacle = why_no_site(profile, name, chosen, is_object);
        site.may_be_missed = chosen.empty() && !is_object && may_have_missed_sites(profile);
    }
    return site;
}

std::vector<std::string> places_of_large_blocks(const Profile& profile, std::uint64_t least_bytes) {
    std::vector<const Region*> blocks;
    for (const Region& region : profile.tables().regions) {
        if (region.kind == RegionKind::block && region.end - region.start >= least_bytes) {
            blocks.push_back(&region);
        }
    }
    std::ranges::stable_sort(blocks, std::greater(), [](const Region* block) { return block->end - block->start; });
    std::vector<std::string> places;
    for (const Region* const block : blocks) {
        add_place(places, place_to_edit(profile.chains().place(profile.chains().of_region(*block))));
    }
    return places;
}

} // namespace memsample
