#include "analysis/breakdown.hpp"

#include "analysis/code_map.hpp"
#include "analysis/cursor.hpp"
#include "analysis/object_footprints.hpp"
#include "analysis/object_votes.hpp"

#include <algorithm>
#include <cmath>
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

/// What orders groups. One with no weight may still have time, stores, or accesses in bursts.
using Precedence = std::array<double, 4>;

Precedence precedence_of(const Group& group) {
    return {group.tally.weight, group.time.sum, group.tally.store_amount.sum, group.misses.accesses};
}

void add_precedence(Precedence& sum, const Group& cell) {
    std::ranges::transform(sum, precedence_of(cell), sum.begin(), std::plus());
}

/// By the first measure that the group has any of.
Id top_object_of(const Group& group, const std::vector<const Group*>& cells) {
    const Precedence whole = precedence_of(group);
    const auto measure = std::ranges::find_if(whole, [](double sum) { return sum > 0; }) - whole.begin();
    ObjectVotes votes;
    for (const Group* cell : cells) {
        const double samples =
            static_cast<double>(cell->tally.samples + cell->misses.samples) + std::round(effective_samples(cell->time));
        votes.add(cell->object, measure < std::ssize(whole) ? precedence_of(*cell).at(measure) : samples, samples);
    }
    return votes.top();
}

Group merge_cells(const std::vector<const Group*>& cells, bool is_of_one_object) {
    Group group;
    std::map<Id, Precedence> sites;
    std::map<Id, std::pair<double, double>> site_misses;
    for (const Group* cell : cells) {
        group.tally += cell->tally;
        group.time += cell->time;
        group.misses += cell->misses;
        add_precedence(sites[cell->site], *cell);
        if (cell->misses.samples > 0) {
            site_misses[cell->site].first += cell->misses.misses(0);
            site_misses[cell->site].second += cell->misses.accesses;
        }
    }
    group.site = heaviest(sites);
    group.missing_site = heaviest(site_misses);
    group.object = is_of_one_object ? cells.front()->object : top_object_of(group, cells);
    const Group& example = **std::ranges::find(cells, group.site, &Group::site);
    group.call = example.call;
    group.thread = example.thread;
    return group;
}

/// Reads streams into cells. Each pass adds to another part of them.
class CellFiller {
public:
    struct Parts {
        bool tally = false;
        bool time = false;
        const MissModel* misses = nullptr;
    };

    CellFiller(const Profile& profile, const std::vector<Key>& keys, Source densest, std::vector<Group>& cells)
        : profile_(profile), tables_(profile.tables()), index_(cells), footprints_(profile, densest),
          by_thread_(std::ranges::count(keys, Key::thread) > 0 || std::ranges::any_of(keys, is_of_process)),
          by_caller_(std::ranges::count(keys, Key::caller) > 0), by_object_(std::ranges::count(keys, Key::object) > 0) {
    }

    void read(const Selection& selection, const StreamChoice& streams, Parts parts, const Job& job) {
        const bool is_measured = parts.tally && (is_hardware(streams.source) || streams.source == Source::other);
        Wanted wanted{{Field::site, Field::weight}, true};
        wanted.fields |= by_thread_ ? FieldSet{Field::thread} : FieldSet{};
        wanted.fields |= by_caller_ ? FieldSet{Field::call} : FieldSet{};
        wanted.fields |= is_measured ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        wanted.fields |= parts.misses != nullptr ? FieldSet{Field::distance, Field::age} : FieldSet{};
        for (Cursor cursor(profile_, selection, streams, wanted, job); const Batch* batch = cursor.next();) {
            for (std::size_t row = 0; row < batch->size; ++row) {
                Group& cell = cell_of(*batch, row);
                const auto weight = static_cast<double>((*batch)[Field::weight][row]);
                if (parts.tally) {
                    add_to_tally(cell, *batch, row);
                }
                if (is_measured) {
                    cell.tally.add_measurement(batch->measurement(tables_, row));
                }
                if (parts.time) {
                    cell.time.add(weight);
                }
                if (parts.misses != nullptr) {
                    parts.misses->add(cell.misses, cell.site, Distance::unpack((*batch)[Field::distance][row]),
                                      (*batch)[Field::age][row], weight);
                }
            }
            if (by_object_) {
                footprints_.add(*batch);
            }
        }
    }

    std::map<Id, ObjectExtent> extents() const { return footprints_.largest(); }

private:
    Group& cell_of(const Batch& batch, std::size_t row) {
        const auto id = [&](Field field) { return static_cast<Id>(batch[field][row]); };
        return index_.find({id(Field::site), by_caller_ ? id(Field::call) : 0, by_thread_ ? id(Field::thread) : 0,
                            static_cast<Id>(batch.objects[row])});
    }

    void add_to_tally(Group& cell, const Batch& batch, std::size_t row) const {
        cell.tally.add(tables_.sites[cell.site], batch[Field::address][row], batch[Field::anchor][row],
                       batch[Field::weight][row]);
        const bool is_a_guess = tables_.regions[batch[Field::region][row]].kind == RegionKind::neighbourhood &&
                                profile_.objects()[cell.object].process == 0;
        cell.tally.estimated += is_a_guess ? 1 : 0;
    }

    const Profile& profile_;
    const Tables& tables_;
    CellIndex index_;
    ObjectFootprints footprints_;
    bool by_thread_;
    bool by_caller_;
    bool by_object_;
};

} // namespace

Breakdown::Breakdown(const Profile& profile, const Selection& selection, const std::vector<Key>& keys, const Job& job,
                     std::uint64_t cache_bytes)
    : Breakdown(profile, selection, fittest_streams(profile, selection), keys, job, cache_bytes) {}

Breakdown::Breakdown(const Profile& profile, const Selection& selection, StreamChoice streams,
                     const std::vector<Key>& keys, const Job& job, std::uint64_t cache_bytes)
    : profile_(profile), streams_(std::move(streams)), is_of_one_kind_(selection.kind.has_value()) {
    const StreamChoice densest = fittest_streams(profile, selection, Purpose::addresses);
    // A preview of a trace is from scattered chunks, which have no distances.
    if (is_exact(densest.source) && (selection.preview_samples == 0 || densest.source == Source::bursts)) {
        miss_model_.emplace(profile, densest, cache_bytes, job);
    }

    CellFiller filler(profile, keys, densest.source, cells_);
    const bool is_densest = streams_.source == densest.source;
    filler.read(selection, streams_, {.tally = true, .misses = is_densest ? miss_model() : nullptr}, job);
    if (miss_model_ && !is_densest) {
        filler.read(selection, densest, {.misses = miss_model()}, job);
    }
    if (const auto timer = timer_beside(profile, selection, streams_)) {
        filler.read(with_kind(selection, std::nullopt), *timer, {.time = true}, job);
        streams_.note_as_read(*timer);
    }
    if (const auto stores = stores_beside(profile, selection, streams_)) {
        // The views of a breakdown give those a table of their own.
        streams_.note_as_read(*stores);
    }
    extents_ = filler.extents();
    add_up_cells();
}

void Breakdown::add_up_cells() {
    for (const Group& cell : cells_) {
        total_ += cell.tally;
        total_time_ += cell.time;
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
        groups.push_back(merge_cells(cells, std::ranges::count(keys, Key::object) > 0));
    }
    if (is_of_one_kind_) {
        // Time alone doesn't show that a group has an access of that kind.
        std::erase_if(groups, [](const Group& group) { return group.tally.samples + group.misses.samples == 0; });
    }
    std::ranges::stable_sort(groups, std::greater(), precedence_of);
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
