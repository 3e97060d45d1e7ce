#include "analysis/ranks.hpp"

#include "profile/code_map.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

namespace memsample {
namespace {

constexpr std::uint64_t least_rank_samples = 30;

struct Amount {
    double weight = 0;
    double variance = 0;
};
using Amounts = std::vector<Amount>;

/// How each rank's weight spreads over the heaviest names. The last column has all other names.
struct Spread {
    std::vector<std::string> names;
    std::vector<Amounts> ranks;
};

Spread spread_of(const std::vector<std::map<std::string, Amount>>& by_rank) {
    constexpr std::size_t most_names = 64;
    // By its heaviest rank, so that what only one rank does is not lost among a thousand.
    std::map<std::string, double> peaks;
    for (const auto& amounts : by_rank) {
        for (const auto& [name, amount] : amounts) {
            peaks[name] = std::max(peaks[name], amount.weight);
        }
    }
    std::vector<std::pair<std::string, double>> ranked(peaks.begin(), peaks.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, double>::second);
    ranked.resize(std::min(ranked.size(), most_names));
    Spread spread;
    std::map<std::string, std::size_t> columns;
    for (const auto& [name, peak] : ranked) {
        columns[name] = spread.names.size();
        spread.names.push_back(name);
    }
    spread.names.emplace_back("all else");
    for (const auto& amounts : by_rank) {
        Amounts& row = spread.ranks.emplace_back(spread.names.size());
        for (const auto& [name, amount] : amounts) {
            const auto column = columns.find(name);
            Amount& sum = column != columns.end() ? row[column->second] : row.back();
            sum = {sum.weight + amount.weight, sum.variance + amount.variance};
        }
    }
    return spread;
}

/// Bray and Curtis's dissimilarity, less what sampling noise alone seldom exceeds.
double dissimilarity(const Amounts& one, const Amounts& other) {
    double apart = 0;
    double total = 0;
    double variance = 0;
    for (std::size_t index = 0; index < one.size(); ++index) {
        const double noise = one[index].variance + other[index].variance;
        apart += std::abs(one[index].weight - other[index].weight) - std::sqrt(noise * 2 / std::numbers::pi);
        total += one[index].weight + other[index].weight;
        variance += noise * (1 - 2 / std::numbers::pi);
    }
    return std::max(ratio(apart - std::sqrt(variance), total), 0.0);
}

/// A rank, or the middle of several: its functions and its objects.
using Point = std::array<Amounts, 2>;

class RankSpace {
public:
    explicit RankSpace(std::array<Spread, 2> spreads) : spreads_(std::move(spreads)) {}

    double distance(std::size_t rank, const Point& point) const {
        return std::max(dissimilarity(spreads_[0].ranks[rank], point[0]),
                        dissimilarity(spreads_[1].ranks[rank], point[1]));
    }

    /// The median, name by name.
    Point middle_of(const std::vector<std::size_t>& members) const {
        Point middle;
        for (std::size_t side = 0; side < middle.size(); ++side) {
            for (std::size_t name = 0; name < spreads_[side].names.size(); ++name) {
                Amounts column;
                std::ranges::transform(members, std::back_inserter(column),
                                       [&](std::size_t rank) { return spreads_[side].ranks[rank][name]; });
                const auto median = column.begin() + (std::ssize(column) - 1) / 2;
                std::ranges::nth_element(column, median, {}, &Amount::weight);
                middle[side].push_back(*median);
            }
        }
        return middle;
    }

    std::string top_function(std::size_t rank) const {
        const std::span named = std::span(spreads_[0].ranks[rank]).first(spreads_[0].names.size() - 1);
        const auto top = std::ranges::max_element(named, {}, &Amount::weight);
        return top == named.end() || top->weight == 0 ? "" : spreads_[0].names[top - named.begin()];
    }

    RankDifference difference(std::size_t rank, const Point& usual) const {
        const bool is_of_code = dissimilarity(spreads_[0].ranks[rank], usual[0]) >= rank_distance_limit;
        const Spread& spread = spreads_[is_of_code ? 0 : 1];
        const Amounts& own = spread.ranks[rank];
        const Amounts& others = usual[is_of_code ? 0 : 1];
        std::size_t widest = 0;
        const auto gap = [&](std::size_t name) { return std::abs(own[name].weight - others[name].weight); };
        for (std::size_t name = 1; name < own.size(); ++name) {
            widest = gap(name) > gap(widest) ? name : widest;
        }
        return {spread.names[widest], is_of_code, own[widest].weight, others[widest].weight};
    }

private:
    std::array<Spread, 2> spreads_;
};

/// Each rank joins the nearest leader, or becomes one. The first leader is the middle of all.
std::vector<std::vector<std::size_t>> gather(const RankSpace& space, const std::vector<std::size_t>& ranks) {
    constexpr std::size_t most_clusters = 64;
    std::vector<Point> leaders{space.middle_of(ranks)};
    std::vector<std::vector<std::size_t>> clusters(1);
    for (const std::size_t rank : ranks) {
        std::vector<double> distances;
        std::ranges::transform(leaders, std::back_inserter(distances),
                               [&](const Point& leader) { return space.distance(rank, leader); });
        const auto nearest = std::ranges::min_element(distances);
        if (*nearest < rank_distance_limit || leaders.size() == most_clusters) {
            clusters[nearest - distances.begin()].push_back(rank);
        } else {
            leaders.push_back(space.middle_of({rank}));
            clusters.push_back({rank});
        }
    }
    std::erase_if(clusters, [](const auto& members) { return members.empty(); });
    std::ranges::stable_sort(clusters, std::greater(), &std::vector<std::size_t>::size);
    return clusters;
}

/// The same in every rank, as addresses and the order of births are not.
std::string name_across_ranks(const Profile& profile, const DataObject& object) {
    if (object.chain != 0) {
        return "the blocks of " + profile.chains().place(object.chain).describe();
    }
    return object.kind == ObjectKind::global ? object.name : fmt::format("[{}]", name_of(object.kind));
}

Ranks cluster(const Profile& profile, const Selection& selection, const Breakdown& breakdown, const Job& job) {
    const Tables& tables = profile.tables();
    Ranks result{breakdown.streams(), breakdown.total()};
    std::map<std::uint32_t, std::size_t> places;
    for (const std::uint32_t rank : ranks_in(tables)) {
        if (selection.ranks.empty() || std::ranges::binary_search(selection.ranks, rank)) {
            places[rank + 1] = result.ranks.size();
            result.ranks.push_back({rank});
        }
    }
    std::vector<std::map<std::string, Amount>> functions(places.size());
    std::vector<std::map<std::string, Amount>> objects(places.size());
    // Where only some ranks were traced, the tracer's time must not set those apart.
    const bool skips_tracer = !tables.agreed_windows.empty() && !breakdown.streams().traits.is_trace;
    for (const Group& group :
         skips_tracer ? breakdown.cells() : breakdown.groups({Key::rank, Key::function, Key::object}, false)) {
        const auto place = places.find(tables.processes[tables.threads[group.thread].process].rank_plus_one);
        if (place == places.end()) {
            continue;
        }
        RankBehaviour& rank = result.ranks[place->second];
        rank.thread = group.thread;
        rank.tally += group.tally;
        const CodePlace code = place_of(tables, group.site);
        if (is_mpi_library(code.module)) {
            rank.mpi_weight += group.tally.weight;
            continue;
        }
        if (skips_tracer && tables.sites[group.site].in_tracer) {
            continue;
        }
        for (Amount* const sum :
             {&functions[place->second][plain_name(code.label())],
              &objects[place->second][name_across_ranks(profile, profile.objects()[group.object])]}) {
            *sum = {sum->weight + group.tally.weight, sum->variance + group.tally.squared_weight};
        }
    }

    // An idle rank among busy ones is worth knowing of, so it is the busiest that must have enough samples.
    const RankSpace space({spread_of(functions), spread_of(objects)});
    std::vector<std::size_t> all(result.ranks.size());
    std::iota(all.begin(), all.end(), 0);
    if (std::ranges::none_of(result.ranks, [](const auto& rank) { return rank.tally.samples >= least_rank_samples; })) {
        return result;
    }
    const std::vector<std::vector<std::size_t>> clusters = gather(space, all);
    // Any rank of a cluster would do, so one that has the windows comes first.
    std::set<std::uint32_t> agreed_leaders;
    for (const AgreedWindow& window : tables.agreed_windows) {
        agreed_leaders.insert(window.leader);
    }
    const Point usual = space.middle_of(clusters.front());
    for (const std::vector<std::size_t>& members : clusters) {
        job.step(0, 0);
        ++result.clusters;
        const Point middle = space.middle_of(members);
        const std::size_t typical = std::ranges::min(members, {}, [&](std::size_t member) {
            return std::pair(!agreed_leaders.contains(result.ranks[member].rank), space.distance(member, middle));
        });
        const bool is_rare = members.size() <= std::max<std::size_t>(all.size() / 10, 1) &&
                             clusters.front().size() >= 2 * members.size();
        for (const std::size_t member : members) {
            RankBehaviour& rank = result.ranks[member];
            rank.cluster = result.clusters;
            rank.distance = space.distance(member, usual);
            rank.is_outlier = is_rare && rank.distance >= rank_distance_limit;
            rank.is_typical = member == typical && !rank.is_outlier;
            rank.top_function = space.top_function(member);
            rank.difference = rank.cluster > 1 ? std::optional(space.difference(member, usual)) : std::nullopt;
        }
    }
    return result;
}

} // namespace

bool is_mpi_library(std::string_view path) {
    constexpr std::array starts{"libmpi", "libopen-pal", "libopen-rte", "libmca_",   "mca_",  "libpmi",
                                "libucp", "libuct",      "libucs",      "libfabric", "libpsm"};
    return std::ranges::any_of(starts, [&](const char* start) { return base_name(path).starts_with(start); });
}

std::vector<std::uint32_t> ranks_in(const Tables& tables) {
    std::set<std::uint32_t> ranks;
    for (const Process& process : tables.processes) {
        ranks.insert(process.rank_plus_one - 1);
    }
    ranks.erase(UINT32_MAX);
    return {ranks.begin(), ranks.end()};
}

Planned<Ranks> plan_ranks(Scan& scan, const Selection& selection, const Job& job) {
    const Profile& profile = scan.profile();
    // Ranks are compared by how they spend their time, of which the wait of loads is only a part.
    const StreamChoice fittest = fittest_streams_by_task(profile, selection);
    const StreamChoice streams = timer_beside(profile, selection, fittest).value_or(fittest);
    return [&profile, selection, quiet = job.quiet(),
            breakdown = Breakdown::plan(scan, selection, streams, {Key::rank}, job)] {
        return cluster(profile, selection, breakdown(), quiet);
    };
}

Ranks cluster_ranks(const Profile& profile, const Selection& selection, const Job& job) {
    Scan scan(profile);
    const Planned<Ranks> ranks = plan_ranks(scan, selection, job);
    scan.run(job);
    return ranks();
}

} // namespace memsample
