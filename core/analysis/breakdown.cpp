#include "analysis/breakdown.hpp"

#include "profile/code_map.hpp"
#include "profile/loop_map.hpp"
#include "stats/object_votes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace memsample {
namespace {

std::string identity_of(const CodePlace& place, bool with_line) {
    return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}", '\0', place.module, place.function, place.function_offset,
                       with_line ? place.file : "", with_line ? place.line : 0);
}

/// Equal for the cells that agree in the key.
std::string identity_of(const Profile& profile, const Group& cell, Key key) {
    const Tables& tables = profile.tables();
    const Site& site = tables.sites[cell.site];
    const Id process_id = tables.threads[cell.thread].process;
    const Process& process = tables.processes[process_id];
    switch (key) {
    case Key::process:
        return fmt::format("{} ", process_id);
    case Key::rank:
        return fmt::format("{} ", process.rank_plus_one);
    case Key::command:
        return process.command + '\0';
    case Key::user:
        return process.user + '\0';
    case Key::cgroup:
        return process.cgroup + '\0';
    case Key::function:
    case Key::line:
        return identity_of(place_of(tables, cell.site), key == Key::line);
    case Key::caller:
        return identity_of(caller_of(tables, cell.site, cell.call), true);
    case Key::loop:
        return fmt::format("{} ", loops_of(profile).loop_of(cell.site));
    case Key::instruction:
        return fmt::format("{} {} ", site.module, site.offset);
    case Key::module:
        return tables.modules[site.module].path + '\0';
    case Key::object:
        return fmt::format("{} ", cell.object);
    case Key::thread:
        break;
    }
    return fmt::format("{} ", cell.thread);
}

/// The ids of a cell that decide its identity in a key.
std::array<Id, 2> ids_behind(const Group& cell, Key key) {
    if (key == Key::thread || is_of_process(key)) {
        return {cell.thread};
    }
    if (key == Key::object) {
        return {cell.object};
    }
    return {cell.site, key == Key::caller ? cell.call : 0};
}

/// For each cell, the place of its identity among all those of the key. Each is spelled out only once.
std::vector<std::uint32_t> places_in_key(const Profile& profile, const std::vector<const Group*>& cells, Key key) {
    CellMap<2, std::string> identities;
    std::vector<std::uint32_t> places;
    for (const Group* const cell : cells) {
        const std::size_t known = identities.size();
        places.push_back(identities.index_of(ids_behind(*cell, key)));
        if (identities.size() > known) {
            identities.at(known) = identity_of(profile, *cell, key);
        }
    }
    std::map<std::string_view, std::uint32_t> sorted;
    identities.for_each([&](const auto& /*ids*/, const std::string& identity) { sorted[identity]; });
    for (std::uint32_t place = 0; auto& [identity, own] : sorted) {
        own = place++;
    }
    std::vector<std::uint32_t> renumbered;
    identities.for_each(
        [&](const auto& /*ids*/, const std::string& identity) { renumbered.push_back(sorted[identity]); });
    std::ranges::transform(places, places.begin(), [&](std::uint32_t index) { return renumbered[index]; });
    return places;
}

/// The cells that agree in every key, set by set.
std::vector<std::vector<const Group*>> gather_alike(const Profile& profile, const std::vector<const Group*>& cells,
                                                    const std::vector<Key>& keys) {
    std::vector<std::vector<std::uint32_t>> places;
    std::ranges::transform(keys, std::back_inserter(places),
                           [&](Key key) { return places_in_key(profile, cells, key); });
    const auto comes_before = [&](std::size_t one, std::size_t other) {
        const auto differing =
            std::ranges::find_if(places, [&](const auto& of_key) { return of_key[one] != of_key[other]; });
        return differing != places.end() && (*differing)[one] < (*differing)[other];
    };
    std::vector<std::size_t> order(cells.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, comes_before);
    std::vector<std::vector<const Group*>> sets;
    for (std::size_t place = 0; place < order.size(); ++place) {
        if (place == 0 || comes_before(order[place - 1], order[place])) {
            sets.emplace_back();
        }
        sets.back().push_back(cells[order[place]]);
    }
    return sets;
}

template <class Weight> Id heaviest(const std::map<Id, Weight>& weights) {
    return weights.empty()
               ? 0
               : std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

/// What orders groups. One with no weight may still have time, stores, or accesses in bursts.
struct Precedence {
    double weight = 0;
    double time = 0;
    double stores = 0;
    double accesses = 0;

    auto operator<=>(const Precedence&) const = default; // NOLINT(modernize-use-nullptr): it sees the implied `< 0`
};

Precedence precedence_of(const Group& group) {
    return {group.tally.weight, group.time.sum, group.tally.store_amount.sum, group.misses.accesses};
}

void add_precedence(Precedence& sum, const Group& cell) {
    const Precedence more = precedence_of(cell);
    sum = {sum.weight + more.weight, sum.time + more.time, sum.stores + more.stores, sum.accesses + more.accesses};
}

/// By the first measure that the group has any of, or else by samples.
Id top_object_of(const Group& group, const std::vector<const Group*>& cells) {
    constexpr std::array measures{&Precedence::weight, &Precedence::time, &Precedence::stores, &Precedence::accesses};
    const Precedence whole = precedence_of(group);
    const auto* const measure = std::ranges::find_if(measures, [&](double Precedence::*one) { return whole.*one > 0; });
    ObjectVotes votes;
    for (const Group* cell : cells) {
        const double samples =
            static_cast<double>(cell->tally.samples + cell->misses.samples) + std::round(effective_samples(cell->time));
        votes.add(cell->object, measure != measures.end() ? precedence_of(*cell).**measure : samples, samples);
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

/// A loop goes by its heaviest access, as its findings do, unless accesses are little of its weight.
Id site_of_loop(const Group& loop, const std::vector<const Group*>& cells) {
    std::map<Id, double> weights;
    double with_object = 0;
    for (const Group* cell : cells) {
        weights[cell->site] += cell->object != 0 ? cell->tally.weight : 0;
        with_object += cell->object != 0 ? cell->tally.weight : 0;
    }
    return with_object > loop.tally.weight / 10 ? heaviest(weights) : loop.site;
}

/// Groups are large, so it sorts only their places.
std::vector<Group> heaviest_first(const std::vector<Group>& groups) {
    std::vector<std::pair<Precedence, const Group*>> order;
    order.reserve(groups.size());
    for (const Group& group : groups) {
        order.emplace_back(precedence_of(group), &group);
    }
    std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.first; });
    std::vector<Group> sorted;
    sorted.reserve(groups.size());
    for (const auto& [precedence, group] : order) {
        sorted.push_back(*group);
    }
    return sorted;
}

} // namespace

Planned<Breakdown> Breakdown::plan(Scan& scan, const Selection& selection, const StreamChoice& streams,
                                   const std::vector<Key>& keys, const Job& job,
                                   const std::optional<MissQuestion>& misses) {
    const Profile& profile = scan.profile();
    const auto has = [&](Key key) { return std::ranges::count(keys, key) > 0; };
    const CellCounter::Keys cell_keys{has(Key::caller), has(Key::thread) || std::ranges::any_of(keys, is_of_process)};
    const StreamChoice densest = fittest_streams(profile, selection, Purpose::addresses);
    std::vector<const CellCounter*> counters;
    const auto count = [&](const Selection& rows, const StreamChoice& from, CellCounter::Parts parts) {
        counters.push_back(&scan.add(rows, from, CellCounter(profile, cell_keys, parts)));
    };

    Breakdown breakdown(profile, streams, selection.kind.has_value());
    // The row of a traced rank would get the misses of all those that it stands for.
    const bool would_mix_ranks = cell_keys.thread && densest.stand_ins.has_shared_windows();
    if (misses && densest.traits.has_distances && !would_mix_ranks) {
        breakdown.miss_model_ = std::make_shared<const MissModel>(profile, densest, *misses, job.quiet());
    }
    const MissModel* const model = breakdown.miss_model();
    // A draw needs a counter of its own.
    const bool is_densest = streams.source == densest.source && (model == nullptr || !model->may_draw());
    count(selection, streams,
          {.tally = true, .measurements = streams.traits.may_have_levels, .misses = is_densest ? model : nullptr});
    if (model != nullptr && !is_densest) {
        count(selection, densest, {.misses = model});
    }
    if (const auto timer = timer_beside(profile, selection, streams)) {
        count(with_kind(selection, std::nullopt), *timer, {.time = true});
        breakdown.streams_.note_as_read(*timer);
    }
    if (const auto stores = stores_beside(profile, selection, streams)) {
        // The views of a breakdown give those a table of their own.
        breakdown.streams_.note_as_read(*stores);
    }
    if (has(Key::object)) {
        breakdown.touched_ = touched_whole_objects(profile, selection);
    }
    const auto extents = has(Key::object) ? plan_extents(scan, selection, streams) : nullptr;
    return [breakdown, counters, extents] {
        Breakdown filled = breakdown;
        filled.take_sums(counters);
        if (extents) {
            filled.extents_ = extents();
        }
        return filled;
    };
}

StreamChoice streams_for(const Profile& profile, const Selection& selection, const std::vector<Key>& keys) {
    const bool is_by_task = std::ranges::any_of(keys, [](Key key) { return key == Key::thread || is_of_process(key); });
    return is_by_task ? fittest_streams_by_task(profile, selection) : fittest_streams(profile, selection);
}

Breakdown Breakdown::of(const Profile& profile, const Selection& selection, const std::vector<Key>& keys,
                        const Job& job, const std::optional<MissQuestion>& misses) {
    Scan scan(profile);
    const Planned<Breakdown> breakdown =
        plan(scan, selection, streams_for(profile, selection, keys), keys, job, misses);
    scan.run(job);
    return breakdown();
}

void Breakdown::take_sums(const std::vector<const CellCounter*>& counters) {
    CellCounter::Groups groups;
    for (const CellCounter* const counter : counters) {
        counter->add_to(groups);
    }
    cells_ = std::move(groups).values();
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
    std::vector<const Group*> wanted;
    for (const Group& cell : cells_) {
        if (cell.object != 0 || !only_attributed) {
            wanted.push_back(&cell);
        }
    }
    const std::vector<std::vector<const Group*>> members = gather_alike(profile_, wanted, keys);
    std::vector<Group> groups;
    groups.reserve(members.size());
    for (const std::vector<const Group*>& cells : members) {
        groups.push_back(merge_cells(cells, std::ranges::count(keys, Key::object) > 0));
        groups.back().site = keys == std::vector{Key::loop} ? site_of_loop(groups.back(), cells) : groups.back().site;
    }
    if (is_of_one_kind_) {
        // Time alone doesn't show that a group has an access of that kind.
        std::erase_if(groups, [](const Group& group) { return group.tally.samples + group.misses.samples == 0; });
    }
    return heaviest_first(groups);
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

std::optional<TouchedSize> Breakdown::touched(Id object) const {
    const auto found = touched_.find(object);
    return found != touched_.end() ? std::optional(found->second) : std::nullopt;
}

ObjectExtent Breakdown::extent(Id object) const {
    const auto found = extents_.find(object);
    return found != extents_.end() ? found->second : ObjectExtent{};
}

} // namespace memsample
