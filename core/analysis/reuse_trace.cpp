#include "analysis/reuse_trace.hpp"

#include "analysis/cursor.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

double miss_ratio(const DistanceHistogram& distances, std::uint64_t lines) {
    return ratio(distances.at_least(lines), distances.total());
}

/// The selected accesses of a trace, by the window that they lie in.
class WindowSurvey {
public:
    WindowSurvey(const Tables& tables, const std::map<Id, DistanceHistogram>& by_window) {
        for (const auto& [id, distances] : by_window) {
            const DetailWindow& window = tables.windows[id];
            const double weight =
                std::max(ratio(window.stands_for, window.rows), 1.0) * static_cast<double>(distances.total());
            behaviours_[window.behaviour].push_back({&window, &distances, weight});
            total_ += weight;
        }
    }

    Share at(std::uint64_t lines) const {
        double value = 0;
        double unseen = 0;
        double unlike = 0;
        for (const auto& [behaviour, parts] : behaviours_) {
            for (const Part& part : parts) {
                const double share = part.weight / total_;
                value += share * miss_ratio(*part.distances, lines);
                // A line that the probe had not seen is older than all that it had.
                const bool may_hit = part.window->unseen > 0 && lines > part.window->seen_lines;
                unseen += may_hit ? share * miss_ratio(*part.distances, Distance::infinite) : 0;
                unlike += share * std::min(ratio(part.window->unlike, part.window->stands_for), 1.0);
            }
        }
        double down = 0;
        double up = 0;
        for (const auto& [behaviour, parts] : behaviours_) {
            const Spread spread = spread_of(parts, lines, value);
            down += spread.drawn * spread.drawn + spread.down * spread.down;
            up += spread.drawn * spread.drawn + spread.up * spread.up;
        }
        return {value, std::max((value - unseen) * (1 - unlike) - std::sqrt(down), 0.0),
                std::min(value + unlike * (1 - value) + std::sqrt(up), 1.0)};
    }

private:
    struct Part {
        const DetailWindow* window;
        const DistanceHistogram* distances;
        double weight;
    };
    /// How far one behaviour can move the whole run's ratio.
    struct Spread {
        double drawn = 0; ///< by its windows being few
        double down = 0;  ///< by its weight being wrong
        double up = 0;
    };

    Spread spread_of(const std::vector<Part>& parts, std::uint64_t lines, double whole) const {
        double weight = 0;
        double misses = 0;
        std::array<double, 2> changes{};
        for (const Part& part : parts) {
            weight += part.weight;
            misses += part.weight * miss_ratio(*part.distances, lines);
            if (part.window->stands_for != 0) {
                changes[0] += part.weight * (ratio(part.window->fewest, part.window->stands_for) - 1);
                changes[1] += part.weight * (ratio(part.window->most, part.window->stands_for) - 1);
            }
        }
        const double own = ratio(misses, weight);
        double variance = 0;
        for (const Part& part : parts) {
            variance += std::pow(part.weight / total_ * (miss_ratio(*part.distances, lines) - own), 2);
        }
        // Windows of one probe are more alike than those of a whole run would be, hence more than the usual 2.
        const auto count = static_cast<double>(parts.size());
        Spread spread{count > 1 ? (3 + 8 / count) * std::sqrt(variance * count / (count - 1)) : 0};
        for (const double change : changes) {
            const double shift = ratio(change * (own - whole), total_ + change);
            spread.down = std::max(spread.down, -shift);
            spread.up = std::max(spread.up, shift);
        }
        return spread;
    }

    std::map<std::uint32_t, std::vector<Part>> behaviours_;
    double total_ = 0;
};

} // namespace

void measure_trace(ReuseCurve& curve, const Profile& profile, const Selection& selection, const Job& job) {
    std::map<Id, DistanceHistogram> by_window;
    Cursor cursor(profile, selection, curve.streams, {{Field::distance}}, job);
    while (const Batch* batch = cursor.next()) {
        DistanceHistogram& distances = by_window[batch->window];
        for (const std::uint64_t distance : (*batch)[Field::distance]) {
            distances.add(Distance::unpack(distance).lines);
        }
        curve.samples += batch->size;
    }
    if (curve.samples == 0) {
        return;
    }
    DistanceHistogram all;
    for (const auto& [window, distances] : by_window) {
        all += distances;
    }
    // An approximate trace has the true distances of all its accesses together.
    const DistanceHistogram& truth = cursor.true_distances();
    curve.is_synthetic = curve.streams.reduction == Reduction::approximate && truth.total() != curve.samples;
    if (truth.total() == curve.samples) {
        all = truth;
    }
    const WindowSurvey windows(profile.tables(), by_window);
    const std::uint64_t longest = all.counts().empty() ? 0 : DistanceHistogram::first_in(all.counts().size() - 1);
    for (const std::uint64_t size : curve_sizes(profile.tables(), longest * line_bytes)) {
        const std::uint64_t lines = size / line_bytes;
        const double value = miss_ratio(all, lines);
        const double error = curve.is_synthetic
                                 ? std::abs(miss_ratio(cursor.synthetic_distances(), lines) - miss_ratio(truth, lines))
                                 : 0;
        curve.points.push_back({size, curve.streams.is_windowed()
                                          ? windows.at(lines)
                                          : Share{value, std::max(value - error, 0.0), std::min(value + error, 1.0)}});
    }
}

} // namespace memsample
