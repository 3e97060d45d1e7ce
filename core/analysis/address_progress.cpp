#include "analysis/address_progress.hpp"

#include "stats/median.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

bool has_laps_of(const Motion& motion, double lap_bytes) {
    // A fifth of all random jumps land so near to any place, in parts of a lap.
    constexpr double near = 0.1;
    const auto laps_of = [&](const Motion::Step& step) { return step.bytes / lap_bytes; };
    const auto is_whole = [](double laps) { return std::abs(std::remainder(laps, 1)) < near; };
    // A longer step may hold a lap more, so only the shortest ones tell the rate.
    const double shortest = std::ranges::min(motion.steps, {}, &Motion::Step::nanoseconds).nanoseconds;
    std::vector<double> rates;
    for (const Motion::Step& step : motion.steps) {
        if (step.nanoseconds < 1.5 * shortest) {
            rates.push_back((laps_of(step) - std::floor(laps_of(step))) / step.nanoseconds);
        }
    }
    const double rate = median(rates);
    // Jumps that stay near say nothing: they may be among a few hot places.
    const auto alike = std::ranges::count_if(motion.steps, [&](const Motion::Step& step) {
        return !is_whole(laps_of(step)) && is_whole(laps_of(step) - rate * step.nanoseconds);
    });
    return ratio(alike, motion.steps.size()) >= 0.6;
}

} // namespace

AddressProgress progress_of(const Motion& motion, bool runs_backwards) {
    constexpr std::size_t fewest_steps = 8;
    const std::vector<Motion::Step>& steps = motion.steps;
    if (steps.size() < fewest_steps) {
        return {};
    }
    std::vector<double> rates;
    std::vector<double> jumps;
    std::vector<double> times;
    for (const Motion::Step& step : steps) {
        rates.push_back((runs_backwards ? -step.bytes : step.bytes) / step.nanoseconds);
        jumps.push_back(std::abs(step.bytes));
        times.push_back(step.nanoseconds);
    }
    // The other steps are those back to the start.
    const double rate = median(rates);
    const auto alike = std::ranges::count_if(rates, [rate](double own) { return own > rate / 2 && own < 2 * rate; });
    return {ratio(alike, steps.size()) >= 0.6 ? rate : 0, median(jumps), median(times)};
}

bool laps_in_order(const Motion& motion) {
    constexpr std::size_t fewest_steps = 16;
    // The samples may have missed the data's ends.
    const auto span = static_cast<double>(motion.span);
    return motion.steps.size() >= fewest_steps && span > 0 &&
           (has_laps_of(motion, span) || has_laps_of(motion, 1.08 * span));
}

} // namespace memsample
