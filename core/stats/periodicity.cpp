#include "stats/periodicity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace memsample {
namespace {

using Series = std::vector<Sketch>;
using SeriesView = std::span<const Sketch>;

/// The sum of the products of two series, over the length of the first.
double correlate(SeriesView one, SeriesView other) {
    Sketch sums{};
    for (std::size_t index = 0; index < one.size(); ++index) {
        for (std::size_t part = 0; part < sums.size(); ++part) {
            sums[part] += one[index][part] * other[index][part];
        }
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void add_scaled(Sketch& sum, const Sketch& term, double factor) {
    for (std::size_t part = 0; part < sum.size(); ++part) {
        sum[part] += static_cast<float>(factor) * term[part];
    }
}

void subtract_mean(Series& series) {
    Sketch mean{};
    for (const Sketch& tick : series) {
        add_scaled(mean, tick, 1 / static_cast<double>(series.size()));
    }
    for (Sketch& tick : series) {
        add_scaled(tick, mean, -1);
    }
}

/// Windows joined `factor` at a time, less their mean.
Series coarsened(SeriesView ticks, std::size_t factor) {
    Series series(ticks.size() / factor);
    for (std::size_t index = 0; index < series.size() * factor; ++index) {
        add_scaled(series[index / factor], ticks[index], 1);
    }
    subtract_mean(series);
    return series;
}

/// The first lag at which the autocorrelation climbs back about as far as it ever does.
std::optional<double> first_clear_lag(SeriesView series) {
    constexpr std::size_t shortest_lag = 5;
    const auto lags = static_cast<std::size_t>(static_cast<double>(series.size()) / 2.4);
    if (lags <= shortest_lag + 1) {
        return std::nullopt;
    }
    std::vector<double> correlation(lags);
    for (std::size_t lag = 0; lag < lags; ++lag) {
        correlation[lag] = correlate(series.subspan(lag), series) / static_cast<double>(series.size() - lag);
    }
    std::vector<double> climb(lags);
    double lowest = correlation[1];
    for (std::size_t lag = 1; lag < lags; ++lag) {
        lowest = std::min(lowest, correlation[lag]);
        climb[lag] = correlation[lag] - lowest;
    }
    // Beyond what noise gives over so many lags, and most of what varies at all beside the noise.
    const double highest = std::ranges::max(climb);
    const double needed = std::max(
        {0.75 * highest, 9 * correlation[0] / std::sqrt(static_cast<double>(series.size())), 0.6 * correlation[1]});
    for (std::size_t lag = 1; lag + 1 < lags; ++lag) {
        if (climb[lag] > needed && correlation[lag] > 0.4 * correlation[1]) {
            const auto last = correlation.begin() + static_cast<std::ptrdiff_t>(std::min(lags - 1, lag + lag / 2 + 1));
            const auto peak = std::max_element(correlation.begin() + static_cast<std::ptrdiff_t>(lag), last);
            const double bend = 2 * peak[0] - peak[-1] - peak[1];
            const double at = static_cast<double>(peak - correlation.begin()) +
                              (bend > 0 ? std::clamp((peak[1] - peak[-1]) / (2 * bend), -0.5, 0.5) : 0);
            return at >= shortest_lag && peak[0] >= peak[1] ? std::optional(at) : std::nullopt;
        }
    }
    return std::nullopt;
}

/// Follows the iterations that resemble the one at `anchor`, in both directions, as their length drifts.
class IterationTracker {
public:
    IterationTracker(SeriesView series, double period, std::size_t anchor)
        : series_(series), period_(period), pattern_(static_cast<std::size_t>(period)), anchor_(anchor) {
        constexpr int averaged = 2;
        std::ranges::copy(series.subspan(anchor, pattern_.size()), pattern_.begin());
        subtract_mean(pattern_);
        // A neighbour is the fair measure of a match: the anchor also matches its own noise.
        Series sum = pattern_;
        for (int step = -averaged; step <= averaged; ++step) {
            const auto [start, score] = best_near(static_cast<double>(anchor) + step * period);
            if (step != 0 && score > 0) {
                typical_score_ = std::max(typical_score_, score);
                for (std::size_t index = 0; index < sum.size(); ++index) {
                    add_scaled(sum[index], series[start + index], 1);
                }
                ++terms_;
            }
        }
        pattern_ = sum;
        subtract_mean(pattern_);
    }

    std::vector<std::size_t> starts() const {
        std::vector<std::size_t> starts{anchor_};
        for (const double step : {-period_, period_}) {
            for (double expected = static_cast<double>(anchor_) + step;
                 expected > -period_ && expected < static_cast<double>(series_.size()); expected += step) {
                if (const auto [start, score] = best_near(expected); score > 0.55 * typical_score_ * terms_) {
                    expected = static_cast<double>(starts.emplace_back(start));
                }
            }
        }
        std::ranges::sort(starts);
        return starts;
    }

    /// How well the first and the last iteration match, beside the mean. Iterations that are cut in the
    /// wrong place reach into what comes before or after.
    double fit_of_ends(const std::vector<std::size_t>& starts) const {
        const auto score = [this](std::size_t start) { return correlate(pattern_, series_.subspan(start)); };
        const double sum = std::accumulate(starts.begin(), starts.end(), 0.0,
                                           [&](double so_far, std::size_t start) { return so_far + score(start); });
        return sum > 0 ? (score(starts.front()) + score(starts.back())) * static_cast<double>(starts.size()) / sum : 0;
    }

private:
    std::pair<std::size_t, double> best_near(double expected) const {
        const double slack = std::max(period_ / 5, 1.0);
        std::pair<std::size_t, double> best{0, 0};
        for (auto start = static_cast<std::size_t>(std::max(std::ceil(expected - slack), 0.0));
             static_cast<double>(start) <= expected + slack && start + pattern_.size() <= series_.size(); ++start) {
            if (const double score = correlate(pattern_, series_.subspan(start)); score > best.second) {
                best = {start, score};
            }
        }
        return best;
    }

    SeriesView series_;
    double period_;
    Series pattern_;
    std::size_t anchor_;
    double typical_score_ = 0;
    int terms_ = 1;
};

/// The sharpest changes within one period in the middle of the series. One of them starts the iterations.
std::vector<std::size_t> likely_starts(SeriesView series, std::size_t period) {
    const std::size_t side = std::max<std::size_t>(period / 8, 1);
    const std::size_t first = std::max((series.size() - 2 * period) / 2, side);
    std::vector<std::pair<double, std::size_t>> changes;
    for (std::size_t at = first; at < first + period && at + period <= series.size(); ++at) {
        Sketch step{};
        for (std::size_t index = 0; index < side; ++index) {
            add_scaled(step, series[at + index], 1);
            add_scaled(step, series[at - 1 - index], -1);
        }
        changes.emplace_back(correlate({&step, 1}, {&step, 1}), at);
    }
    std::ranges::sort(changes, std::greater());
    std::vector<std::size_t> starts;
    for (const auto& change : changes) {
        const auto is_apart = [&](std::size_t other) {
            const std::size_t apart = std::max(other, change.second) - std::min(other, change.second);
            return std::min(apart, period - apart) > side;
        };
        if (starts.size() < 4 && change.first >= changes.front().first / 4 && std::ranges::all_of(starts, is_apart)) {
            starts.push_back(change.second);
        }
    }
    return starts;
}

Periodicity track_iterations(SeriesView ticks, double rough_period) {
    constexpr double ticks_wanted = 48;
    const auto factor = static_cast<std::size_t>(std::max(rough_period / ticks_wanted, 1.0));
    const Series series = coarsened(ticks, factor);
    const double period = rough_period / static_cast<double>(factor);
    std::vector<std::size_t> best;
    std::pair<std::size_t, double> best_fit;
    for (const std::size_t anchor : likely_starts(series, static_cast<std::size_t>(period))) {
        const IterationTracker tracker(series, period, anchor);
        const std::vector<std::size_t> starts = tracker.starts();
        if (const std::pair fit(starts.size(), tracker.fit_of_ends(starts)); fit > best_fit) {
            best = starts;
            best_fit = fit;
        }
    }
    Periodicity result;
    double steps = 0;
    for (std::size_t index = 0; index < best.size(); ++index) {
        result.starts.push_back(static_cast<double>(best[index] * factor));
        if (index > 0 && static_cast<double>(best[index] - best[index - 1]) < 1.5 * period) {
            result.period += result.starts[index] - result.starts[index - 1];
            ++steps;
        }
    }
    result.period = steps > 0 ? result.period / steps : 0;
    return result;
}

} // namespace

std::optional<Periodicity> find_periodicity(const std::vector<Sketch>& ticks) {
    constexpr std::size_t examined = 2048;
    constexpr std::size_t fewest = 64;
    // Fine ticks from the middle of the run first, then ever coarser ones from more of it.
    for (std::size_t factor = 1; ticks.size() / factor >= fewest; factor *= 4) {
        const std::size_t count = std::min(ticks.size(), examined * factor);
        if (const auto lag =
                first_clear_lag(coarsened(SeriesView(ticks).subspan((ticks.size() - count) / 2, count), factor))) {
            if (Periodicity found = track_iterations(ticks, *lag * static_cast<double>(factor)); found.period > 0) {
                return found;
            }
        }
    }
    return std::nullopt;
}

} // namespace memsample
