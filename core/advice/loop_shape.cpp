#include "advice/loop_shape.hpp"

#include "profile/code_map.hpp"

#include <algorithm>

namespace memsample {
namespace {

using Movement = std::tuple<std::int64_t, bool, bool>;

Movement movement_of(const Usage& usage) {
    return {usage.stride, usage.follows_links, usage.crosses_rows};
}

} // namespace

Group with_typical_site(const Evidence& evidence, const CodeMeasure& measure, const Group& pair) {
    struct Votes {
        double weight = 0;
        std::pair<double, Id> heaviest;
    };
    std::map<Movement, Votes> votes;
    for (const Group* const cell : measure.cells_of(pair)) {
        Votes& own = votes[movement_of(evidence.profile().tables().usages[cell->site])];
        own.weight += cell->tally.weight;
        own.heaviest = std::max(own.heaviest, {cell->tally.weight, cell->site});
    }
    Group typical = pair;
    if (!votes.empty()) {
        const auto weight_of = [](const auto& entry) { return entry.second.weight; };
        typical.site = std::ranges::max_element(votes, {}, weight_of)->second.heaviest.second;
    }
    return typical;
}

bool visits_many_columns(const Evidence& evidence, const CodeMeasure& measure, const Group& pair,
                         std::uint64_t stride) {
    const Tables& tables = evidence.profile().tables();
    std::set<Id> sites;
    for (const Group* const cell : measure.cells_of(pair)) {
        if (movement_of(tables.usages[cell->site]) == movement_of(tables.usages[pair.site])) {
            sites.insert(cell->site);
        }
    }
    return measure.stride_places().further_places(sites, pair.object, stride) >= StridePlaces::many;
}

std::vector<ScatteredWalk> find_scattered_walks(const Profile& profile, const CodeMeasure& measure) {
    constexpr std::size_t many = 16;
    const Tables& tables = profile.tables();
    const auto l2 = std::ranges::find(tables.caches, 2U, &Cache::level);
    const std::uint64_t l2_bytes = l2 != tables.caches.end() ? l2->size : mib;
    std::map<std::string, ScatteredWalk> by_line;
    for (const Group& pair : measure.pairs()) {
        const std::uint64_t size = profile.objects()[pair.object].size;
        const Usage& usage = tables.usages[pair.site];
        if (size == 0 || size > l2_bytes || !(usage.follows_links || usage.crosses_rows)) {
            continue;
        }
        ScatteredWalk& walk =
            by_line.try_emplace(place_of(tables, pair.site).describe(), ScatteredWalk{pair.site, pair.object})
                .first->second;
        walk.tally += pair.tally;
        walk.bytes += walk.objects.insert(pair.object).second ? size : 0;
    }
    std::vector<ScatteredWalk> walks;
    for (auto& [line, walk] : by_line) {
        if (walk.objects.size() >= many && walk.bytes > 2 * l2_bytes) {
            walks.push_back(std::move(walk));
        }
    }
    return walks;
}

} // namespace memsample
