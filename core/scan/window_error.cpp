#include "scan/window_error.hpp"

#include "model/stream_traits.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// A whole iteration has the run's own mix, and a strip that was chosen for its probe has about that of those that it
/// stands for. A slice from just anywhere may be all of one kind.
double draws_in(const DetailWindow& window) {
    constexpr double in_an_iteration = 1000;
    constexpr double in_a_chosen_strip = 100;
    if (window.iterations != 0) {
        return in_an_iteration;
    }
    return window.probe != 0 ? in_a_chosen_strip : 1;
}

} // namespace

std::vector<DetailWindow> trace_windows(const Tables& tables) {
    std::vector<DetailWindow> windows;
    std::ranges::copy_if(tables.windows, std::back_inserter(windows),
                         [&](const DetailWindow& window) { return traits_of(tables.streams[window.stream]).is_trace; });
    return windows;
}

WindowError::WindowError(const Tables& tables) {
    const std::vector<DetailWindow> windows = trace_windows(tables);
    double total = 0;
    struct StoodFor {
        double fewest = 0;
        double estimated = 0;
        double most = 0;
    };
    std::map<std::uint32_t, StoodFor> behaviours;
    for (const DetailWindow& window : windows) {
        total += static_cast<double>(window.stands_for);
        StoodFor& sums = behaviours[window.behaviour];
        sums.fewest += static_cast<double>(window.fewest);
        sums.estimated += static_cast<double>(window.stands_for);
        sums.most += static_cast<double>(window.most);
    }
    double variance = 0;
    for (const DetailWindow& window : windows) {
        variance += std::pow(ratio(window.stands_for, total), 2) / draws_in(window);
        unlike_ = std::min(unlike_ + ratio(window.unlike, total), 1.0);
    }
    draws_ = ratio(1, variance);
    for (const auto& [behaviour, sums] : behaviours) {
        const double share = ratio(sums.estimated, total);
        odds_factor_ += 2 * share * (1 - share) * (std::sqrt(std::max(ratio(sums.most, sums.fewest), 1.0)) - 1);
    }
}

Share WindowError::range_of(double share) const {
    const auto tilted = [](double value, double factor) { return ratio(value * factor, value * factor + 1 - value); };
    const Share drawn = wilson_interval(share, draws_);
    return {share, tilted(drawn.low, 1 / odds_factor_) * (1 - unlike_),
            1 - (1 - tilted(drawn.high, odds_factor_)) * (1 - unlike_)};
}

} // namespace memsample
