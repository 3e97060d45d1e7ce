#include "represent/routine_labels.hpp"

#include "stats/median.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace memsample {
namespace {

constexpr std::uint8_t most_routines = 12;
constexpr std::uint8_t no_routine = most_routines;

/// A duty is one instruction on data that it touches about equally often.
struct Duties {
    std::vector<std::uint32_t> of_spots;
    std::vector<std::uint64_t> draws;
};

Duties duties_of(const Strips& strips) {
    constexpr double fewest_draws_to_tell = 8;
    constexpr double step_of_heat = 16;
    const std::vector<std::uint64_t> draws = draws_by_spot(strips);
    std::map<std::uint64_t, std::vector<std::uint32_t>> spots_by_code;
    for (std::uint32_t spot = 0; spot < draws.size(); ++spot) {
        spots_by_code[strips.spots()[spot].code].push_back(spot);
    }
    Duties duties{std::vector<std::uint32_t>(draws.size())};
    for (const auto& [code, spots] : spots_by_code) {
        std::vector<double> counts(spots.size());
        std::ranges::transform(spots, counts.begin(),
                               [&](std::uint32_t spot) { return static_cast<double>(draws[spot]); });
        const double usual = std::max(median(counts), fewest_draws_to_tell);
        const std::size_t coldest = duties.draws.size();
        for (const std::uint32_t spot : spots) {
            const double heat = std::log(std::max(ratio(draws[spot], usual), 1.0)) / std::log(step_of_heat);
            const std::size_t duty = coldest + static_cast<std::size_t>(std::lround(heat));
            duties.draws.resize(std::max(duties.draws.size(), duty + 1));
            duties.draws[duty] += draws[spot];
            duties.of_spots[spot] = static_cast<std::uint32_t>(duty);
        }
    }
    return duties;
}

/// For each duty, its draws in the strips where `leader` is at work.
std::vector<std::uint64_t> draws_beside(const Strips& strips, const Duties& duties, std::size_t leader) {
    std::vector<std::uint64_t> own;
    own.reserve(strips.all().size());
    for (const Strip& strip : strips.all()) {
        std::uint64_t count = 0;
        for (const Strip::Draws& draws : strip.draws) {
            count += duties.of_spots[draws.spot] == leader ? draws.count : 0;
        }
        own.push_back(count);
    }
    const std::uint64_t fewest = std::ranges::max(own) / 8;
    std::vector<std::uint64_t> beside(duties.draws.size());
    for (std::size_t index = 0; index < own.size(); ++index) {
        if (own[index] > fewest) {
            for (const Strip::Draws& draws : strips.all()[index].draws) {
                beside[duties.of_spots[draws.spot]] += draws.count;
            }
        }
    }
    return beside;
}

/// The largest duty that is left founds a routine, and takes in those that mostly run beside it.
std::vector<std::uint8_t> routines_of_duties(const Strips& strips, const Duties& duties) {
    constexpr double least_share = 0.001;
    constexpr double mostly = 0.7;
    std::vector<std::uint8_t> routines(duties.draws.size(), no_routine);
    std::vector<std::uint64_t> left = duties.draws;
    const std::uint64_t total = std::accumulate(left.begin(), left.end(), std::uint64_t{0});
    for (std::uint8_t routine = 0; routine < most_routines && !left.empty(); ++routine) {
        const auto leader = static_cast<std::size_t>(std::ranges::max_element(left) - left.begin());
        if (ratio(left[leader], total) < least_share) {
            break;
        }
        const std::vector<std::uint64_t> beside = draws_beside(strips, duties, leader);
        for (std::size_t duty = 0; duty < left.size(); ++duty) {
            if (left[duty] > 0 && (duty == leader || ratio(beside[duty], left[duty]) >= mostly)) {
                routines[duty] = routine;
                left[duty] = 0;
            }
        }
    }
    return routines;
}

/// How often one of the two routines gives way to the other, whatever runs between them.
std::size_t turns_between(const std::vector<std::uint8_t>& labels, std::uint8_t one, std::uint8_t other) {
    std::size_t turns = 0;
    std::uint8_t last = no_routine;
    for (const std::uint8_t label : labels) {
        if (label == one || label == other) {
            turns += std::exchange(last, label) != label ? 1 : 0;
        }
    }
    return turns;
}

void join_those_that_take_turns(std::vector<std::uint8_t>& labels, std::size_t fewest_turns) {
    for (std::uint8_t later = 1; later < most_routines; ++later) {
        for (std::uint8_t earlier = 0; earlier < later; ++earlier) {
            if (turns_between(labels, earlier, later) >= fewest_turns) {
                std::ranges::replace(labels, later, earlier);
            }
        }
    }
}

std::size_t large_routines(const std::vector<std::uint8_t>& labels) {
    constexpr double least_share = 0.02;
    std::size_t count = 0;
    for (std::uint8_t routine = 0; routine < most_routines; ++routine) {
        count += ratio(std::ranges::count(labels, routine), labels.size()) >= least_share ? 1 : 0;
    }
    return count;
}

RoutineLabels numbered_by_size(std::vector<std::uint8_t> labels) {
    std::array<std::size_t, most_routines> sizes{};
    std::ranges::for_each(labels, [&](std::uint8_t label) { ++sizes.at(label); });
    std::array<std::uint8_t, most_routines> order{};
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::uint8_t label) { return sizes.at(label); });
    for (std::uint8_t& label : labels) {
        label = static_cast<std::uint8_t>(std::ranges::find(order, label) - order.begin());
    }
    return {std::move(labels), sizes.size() - static_cast<std::size_t>(std::ranges::count(sizes, 0))};
}

} // namespace

std::vector<std::uint64_t> draws_by_spot(const Strips& strips) {
    std::vector<std::uint64_t> sums(strips.spots().size());
    for (const Strip& strip : strips.all()) {
        for (const Strip::Draws& draws : strip.draws) {
            sums[draws.spot] += draws.count;
        }
    }
    return sums;
}

RoutineLabels label_routines(const Strips& strips) {
    constexpr std::size_t many_turns = 32;
    constexpr std::size_t some_turns = 10;
    const Duties duties = duties_of(strips);
    const std::vector<std::uint8_t> routines = routines_of_duties(strips, duties);
    std::vector<std::uint8_t> labels;
    labels.reserve(strips.all().size());
    for (const Strip& strip : strips.all()) {
        std::array<std::uint64_t, most_routines + 1> votes{};
        for (const Strip::Draws& draws : strip.draws) {
            votes.at(routines[duties.of_spots[draws.spot]]) += draws.count;
        }
        auto* const winner = std::max_element(votes.begin(), votes.end() - 1);
        const bool is_undecided = *winner == 0 && !labels.empty();
        labels.push_back(is_undecided ? labels.back() : static_cast<std::uint8_t>(winner - votes.begin()));
    }
    join_those_that_take_turns(labels, many_turns);
    // A count of each routine's passes is better than the mix of a few turns, but there are only so many watchpoints.
    if (large_routines(labels) > most_markers) {
        join_those_that_take_turns(labels, some_turns);
    }
    return numbered_by_size(std::move(labels));
}

} // namespace memsample
