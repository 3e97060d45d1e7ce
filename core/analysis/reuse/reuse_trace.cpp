#include "analysis/reuse/reuse_trace.hpp"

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
    WindowSurvey(const Tables& tables, const StandIns& stand_ins, const std::map<Id, DistanceHistogram>& by_window) {
        for (const auto& [id, distances] : by_window) {
            const DetailWindow& window = tables.windows[id];
            const double weight = window.weight() * static_cast<double>(distances.total() * stand_ins.ranks_of(id));
            behaviours_[window.behaviour].push_back({&window, &distances, weight});
            total_ += weight;
        }
    }

    Share at(std::uint64_t lines) const {
        double value = 0;
        double may_hit = 0;
        double may_miss = 0;
        double unlike = 0;
        for (const auto& [behaviour, parts] : behaviours_) {
            for (const Part& part : parts) {
                const double share = part.weight / total_;
                const double missed = miss_ratio(*part.distances, lines);
                value += share * missed;
                const double unseen = lines > part.window->seen_lines ? unseen_share(part) : 0;
                may_hit += share * std::min(unseen, missed);
                may_miss += share * std::max(unseen - missed, 0.0);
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
        // The windows only approach their probes, and the probes miss some of the run's first touches.
        constexpr double least_margin = 0.002;
        constexpr double margin_of_choice = 0.02;
        const double margin = least_margin + margin_of_choice * std::sqrt(std::max(value * (1 - value), 0.0));
        return {value, std::max((value - may_hit) * (1 - unlike) - std::sqrt(down) - margin, 0.0),
                std::min(value + may_miss + unlike * (1 - value) + std::sqrt(up) + margin, 1.0)};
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

    /// Of a line that the probe had not seen, it is only known that it is older than all that it had.
    static double unseen_share(const Part& part) {
        const DetailWindow& window = *part.window;
        return std::min(ratio(window.unseen, part.distances->total()),
                        miss_ratio(*part.distances, window.seen_lines / 2));
    }

    Spread spread_of(const std::vector<Part>& parts, std::uint64_t lines, double whole) const {
        double weight = 0;
        double misses = 0;
        double change_at_fewest = 0;
        double change_at_most = 0;
        for (const Part& part : parts) {
            weight += part.weight;
            misses += part.weight * miss_ratio(*part.distances, lines);
            if (part.window->stands_for != 0) {
                change_at_fewest += part.weight * (ratio(part.window->fewest, part.window->stands_for) - 1);
                change_at_most += part.weight * (ratio(part.window->most, part.window->stands_for) - 1);
            }
        }
        const double own = ratio(misses, weight);
        // The windows of a probe are one draw together. In older sessions, each is one.
        std::map<std::pair<std::uint32_t, Id>, double> deviations;
        for (const Part& part : parts) {
            deviations[{part.window->probe, part.window->probe != 0 ? 0 : part.window->id}] +=
                part.weight / total_ * (miss_ratio(*part.distances, lines) - own);
        }
        double variance = 0;
        for (const auto& [draw, deviation] : deviations) {
            variance += deviation * deviation;
        }
        // The draws are few, and seldom spread evenly over the run, hence more than the usual 2.
        const auto count = static_cast<double>(deviations.size());
        Spread spread{count > 1 ? (3 + 8 / count) * std::sqrt(variance * count / (count - 1)) : 0};
        for (const double change : {change_at_fewest, change_at_most}) {
            const double shift = ratio(change * (own - whole), total_ + change);
            spread.down = std::max(spread.down, -shift);
            spread.up = std::max(spread.up, shift);
        }
        return spread;
    }

    std::map<std::uint32_t, std::vector<Part>> behaviours_;
    double total_ = 0;
};

/// The distances of a trace's rows, by the window that they lie in.
struct DistancesByWindow {
    bool of_unselected_rows = false;
    std::map<Id, DistanceHistogram> by_window;
    DistanceHistogram recorded; ///< An approximate trace has the true distances of each chunk's accesses together.

    Needs needs() const {
        return {.fields = {Field::distance},
                .nearest_distance = smallest_curve_size / line_bytes,
                .unselected_rows = of_unselected_rows};
    }

    void add(const Batch& batch) {
        if (of_unselected_rows && batch.trace != nullptr && batch.first_row == 0) {
            recorded += batch.trace->true_distances;
        }
        // Most rows hit even the smallest cache, so the others are picked out first, without a branch.
        const ColumnView distances = batch[Field::distance];
        std::array<std::uint64_t, RowCutter::most_rows> far; // NOLINT(cppcoreguidelines-pro-type-member-init)
        std::size_t count = 0;
        for (const std::uint64_t distance : distances) {
            far[count] = distance;
            count += distance != Distance{}.pack() ? 1 : 0;
        }
        DistanceHistogram& histogram = by_window[batch.trace != nullptr ? batch.trace->window : 0];
        if (count < distances.size()) {
            histogram.add(0, distances.size() - count);
        }
        for (const std::uint64_t distance : std::span(far).first(count)) {
            histogram.add(Distance::unpack(distance).lines);
        }
    }

    void merge(const DistancesByWindow& other) {
        recorded += other.recorded;
        for (const auto& [window, distances] : other.by_window) {
            by_window[window] += distances;
        }
    }

    DistanceHistogram all() const {
        DistanceHistogram sum;
        for (const auto& [window, distances] : by_window) {
            sum += distances;
        }
        return sum;
    }
};

/// `everything` is of all the rows that were read. It shows how far made-up addresses are from the truth.
ReuseCurve make_curve(const Tables& tables, const StreamChoice& streams, const DistancesByWindow& selected,
                      const DistancesByWindow& everything) {
    DistanceHistogram all = selected.all();
    ReuseCurve curve{.streams = streams, .samples = all.total()};
    if (curve.samples == 0) {
        return curve;
    }
    const DistanceHistogram& truth = everything.recorded;
    const DistanceHistogram made_up = everything.all();
    curve.is_synthetic = streams.traits.makes_up_addresses && truth.total() != curve.samples;
    if (truth.total() == curve.samples) {
        all = truth;
    }
    const WindowSurvey windows(tables, streams.stand_ins, selected.by_window);
    const std::uint64_t longest = all.counts().empty() ? 0 : DistanceHistogram::first_in(all.counts().size() - 1);
    for (const std::uint64_t size : curve_sizes(tables, longest * line_bytes)) {
        const std::uint64_t lines = size / line_bytes;
        const double value = miss_ratio(all, lines);
        const double error = curve.is_synthetic ? std::abs(miss_ratio(made_up, lines) - miss_ratio(truth, lines)) : 0;
        curve.points.push_back({size, streams.traits.is_windowed
                                          ? windows.at(lines)
                                          : Share{value, std::max(value - error, 0.0), std::min(value + error, 1.0)}});
    }
    return curve;
}

} // namespace

Planned<ReuseCurve> plan_curve_of_trace(Scan& scan, const Selection& selection, const StreamChoice& streams) {
    const DistancesByWindow& selected = scan.add(selection, streams, DistancesByWindow{});
    const DistancesByWindow* const everything =
        streams.traits.makes_up_addresses ? &scan.add(selection, streams, DistancesByWindow{true}) : nullptr;
    return [&tables = scan.profile().tables(), streams, &selected, everything] {
        return make_curve(tables, streams, selected, everything != nullptr ? *everything : DistancesByWindow{});
    };
}

} // namespace memsample
