#include "analysis/breakdown.hpp"

#include "analysis/code_map.hpp"
#include "analysis/cursor.hpp"
#include "analysis/footprint.hpp"

#include <algorithm>

#include <unordered_map>

namespace memsample {
namespace {

using CellKey = std::array<Id, 4>;

/// Finds a sample's cell. A small direct-mapped cache spares the hash table most lookups.
class CellIndex {
public:
    explicit CellIndex(std::vector<Group>& cells) : cells_(cells) {}

    Group& find(const CellKey& key) {
        Recent& recent = recent_[(key[0] * 31 + key[1] * 7 + key[2] * 131 + key[3]) % recent_.size()];
        // Comparing the arrays would call memcmp.
        if (((recent.key[0] ^ key[0]) | (recent.key[1] ^ key[1]) | (recent.key[2] ^ key[2]) |
             (recent.key[3] ^ key[3])) != 0) {
            const auto [entry, added] = all_.try_emplace(key, cells_.size());
            if (added) {
                cells_.push_back({.site = key[0], .call = key[1], .thread = key[2], .object = key[3]});
            }
            recent = {key, entry->second};
        }
        return cells_[recent.cell];
    }

private:
    struct Recent {
        CellKey key{UINT32_MAX};
        std::size_t cell = 0;
    };

    std::vector<Group>& cells_;
    std::unordered_map<CellKey, std::size_t, WordsHash> all_;
    std::array<Recent, 4096> recent_;
};

/// Footprints by object and process: one variable lies at different addresses in different processes.
class ObjectFootprints {
public:
    ObjectFootprints(const Tables& tables, Source source) : tables_(tables), in_pages_(source == Source::faults) {}

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            if (const std::uint64_t address = batch[Field::address][row]; address != 0) {
                const std::array key{static_cast<Id>(batch.objects[row]),
                                     tables_.regions[batch[Field::region][row]].process};
                Recent& recent = recent_[key[0] % recent_.size()];
                if (recent.footprint == nullptr || recent.key[0] != key[0] || recent.key[1] != key[1]) {
                    recent = {key, &footprints_[key]};
                }
                in_pages_ ? recent.footprint->add_page(address) : recent.footprint->add(address);
            }
        }
    }

    std::map<Id, ObjectExtent> largest() const {
        std::map<Id, ObjectExtent> extents;
        for (const auto& [key, footprint] : footprints_) {
            ObjectExtent& extent = extents[key[0]];
            extent = {std::max(extent.footprint, footprint.estimate()), std::max(extent.span, footprint.span())};
        }
        return extents;
    }

private:
    struct Recent {
        std::array<Id, 2> key{};
        Footprint* footprint = nullptr;
    };

    const Tables& tables_;
    bool in_pages_;
    std::unordered_map<std::array<Id, 2>, Footprint, WordsHash> footprints_;
    std::array<Recent, 256> recent_;
};

void append_identity(std::string& identity, const CodePlace& place, bool with_line) {
    fmt::format_to(std::back_inserter(identity), "{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}", '\0', place.module, place.function,
                   place.function_offset, with_line ? place.file : "", with_line ? place.line : 0);
}

/// Equal for the cells that belong in one group.
std::string identity_of(const Tables& tables, const Group& cell, const std::vector<Key>& keys) {
    std::string identity;
    const Site& site = tables.sites[cell.site];
    const Id process_id = tables.threads[cell.thread].process;
    const Process& process = tables.processes[process_id];
    for (const Key key : keys) {
        switch (key) {
        case Key::process:
        case Key::rank:
            identity += fmt::format("{} ", key == Key::rank ? process.rank_plus_one : process_id);
            break;
        case Key::command:
        case Key::user:
        case Key::cgroup:
            identity += (key == Key::command ? process.command
                         : key == Key::user  ? process.user
                                             : process.cgroup) +
                        '\0';
            break;
        case Key::function:
        case Key::line:
            append_identity(identity, place_of(tables, cell.site), key == Key::line);
            break;
        case Key::caller:
            append_identity(identity, caller_of(tables, cell.site, cell.call), true);
            break;
        case Key::instruction:
            identity += fmt::format("{} {} ", site.module, site.offset);
            break;
        case Key::module:
            identity += tables.modules[site.module].path + '\0';
            break;
        case Key::object:
            identity += fmt::format("{} ", cell.object);
            break;
        case Key::thread:
            identity += fmt::format("{} ", cell.thread);
            break;
        }
    }
    return identity;
}

template <class Weight> Id heaviest(const std::map<Id, Weight>& weights) {
    return weights.empty()
               ? 0
               : std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

Group merge_cells(const std::vector<const Group*>& cells) {
    Group group;
    // A group may have accesses in bursts, and no sample.
    using Weight = std::pair<double, double>;
    const auto add = [](Weight& sum, double first, double second) { sum = {sum.first + first, sum.second + second}; };
    std::map<Id, Weight> site_weights;
    std::map<Id, Weight> object_weights;
    std::map<Id, Weight> site_misses;
    for (const Group* cell : cells) {
        group.tally += cell->tally;
        group.misses += cell->misses;
        add(site_weights[cell->site], cell->tally.weight, cell->misses.accesses);
        if (cell->object != 0) {
            add(object_weights[cell->object], cell->tally.weight, cell->misses.accesses);
        }
        if (cell->misses.samples > 0) {
            add(site_misses[cell->site], cell->misses.misses(0), cell->misses.accesses);
        }
    }
    group.site = heaviest(site_weights);
    group.missing_site = heaviest(site_misses);
    group.object = heaviest(object_weights);
    group.object_weight = object_weights[group.object].first;
    const Group& example = **std::ranges::find(cells, group.site, &Group::site);
    group.call = example.call;
    group.thread = example.thread;
    return group;
}

} // namespace

Breakdown::Breakdown(const Profile& profile, const Selection& selection, const std::vector<Key>& keys, const Job& job,
                     std::uint64_t cache_bytes)
    : profile_(profile), streams_(fittest_streams(profile, selection)) {
    const Tables& tables = profile.tables();
    const auto has_key = [&](Key key) { return std::ranges::find(keys, key) != keys.end(); };
    const bool by_thread = has_key(Key::thread) || std::ranges::any_of(keys, is_of_process);
    const bool by_caller = has_key(Key::caller);
    const StreamChoice densest = fittest_streams(profile, selection, Purpose::addresses);
    // A preview of a trace is from scattered chunks, which have no distances.
    if (is_exact(densest.source) && (selection.preview_samples == 0 || densest.source == Source::bursts)) {
        miss_model_.emplace(profile, densest, cache_bytes, job);
    }

    CellIndex index(cells_);
    ObjectFootprints footprints(tables, densest.source);
    const auto read = [&](const StreamChoice& streams, bool with_shares, bool with_misses) {
        const bool with_outcomes = with_shares && (is_hardware(streams.source) || streams.source == Source::other);
        Wanted wanted{{Field::site, Field::weight}, true};
        wanted.fields |= by_thread ? FieldSet{Field::thread} : FieldSet{};
        wanted.fields |= by_caller ? FieldSet{Field::call} : FieldSet{};
        wanted.fields |= with_outcomes ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        wanted.fields |= with_misses ? FieldSet{Field::distance, Field::age} : FieldSet{};
        for (Cursor cursor(profile, selection, streams, wanted, job); const Batch* batch = cursor.next();) {
            const auto id = [&](Field field, std::size_t row) { return static_cast<Id>((*batch)[field][row]); };
            for (std::size_t row = 0; row < batch->size; ++row) {
                const std::uint64_t weight = (*batch)[Field::weight][row];
                Group& cell =
                    index.find({id(Field::site, row), by_caller ? id(Field::call, row) : 0,
                                by_thread ? id(Field::thread, row) : 0, static_cast<Id>(batch->objects[row])});
                if (with_shares) {
                    cell.tally.add(tables.sites[cell.site], (*batch)[Field::address][row], (*batch)[Field::anchor][row],
                                   weight);
                    cell.tally.estimated += tables.regions[id(Field::region, row)].kind == RegionKind::neighbourhood &&
                                                    profile.objects()[cell.object].process == 0
                                                ? 1
                                                : 0;
                }
                if (with_outcomes) {
                    cell.tally.add_outcome(Outcome::unpack((*batch)[Field::outcome][row]),
                                           (*batch)[Field::latency][row], weight);
                }
                if (with_misses) {
                    miss_model_->add(cell.misses, cell.site, Distance::unpack((*batch)[Field::distance][row]),
                                     (*batch)[Field::age][row], static_cast<double>(weight));
                }
            }
            if (has_key(Key::object)) {
                footprints.add(*batch);
            }
        }
    };
    read(streams_, true, miss_model_ && streams_.source == densest.source);
    if (miss_model_ && streams_.source != densest.source) {
        read(densest, false, true);
    }
    extents_ = footprints.largest();
    for (const Group& cell : cells_) {
        total_ += cell.tally;
        total_misses_ += cell.misses;
        if (cell.object != 0) {
            attributed_ += cell.tally;
        }
    }
}

std::vector<Group> Breakdown::groups(const std::vector<Key>& keys, bool only_attributed) const {
    std::map<std::string, std::vector<const Group*>> members;
    for (const Group& cell : cells_) {
        if (cell.object != 0 || !only_attributed) {
            members[identity_of(profile_.tables(), cell, keys)].push_back(&cell);
        }
    }
    std::vector<Group> groups;
    groups.reserve(members.size());
    for (const auto& [identity, cells] : members) {
        groups.push_back(merge_cells(cells));
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const Group& group) { return std::pair(group.tally.weight, group.misses.accesses); });
    return groups;
}

std::map<Id, double> Breakdown::modules_without_lines() const {
    std::map<Id, double> weights;
    for (const Group& cell : cells_) {
        if (place_of(profile_.tables(), cell.site).line == 0) {
            weights[profile_.tables().sites[cell.site].module] += cell.tally.weight;
        }
    }
    return weights;
}

ObjectExtent Breakdown::extent(Id object) const {
    const auto found = extents_.find(object);
    ObjectExtent extent = found != extents_.end() && profile_.objects()[object].kind != ObjectKind::unknown
                              ? found->second
                              : ObjectExtent{};
    if (const std::uint64_t size = profile_.objects()[object].size; size != 0 && extent.footprint) {
        extent.footprint = std::min(*extent.footprint, size);
    }
    return extent;
}

} // namespace memsample
