#include "analysis/reuse/reuse_measure.hpp"

#include "analysis/reuse/censoring.hpp"
#include "stats/student.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace memsample {
namespace {

/// The factor by which a burst's weight may be off. Its pace was corrected for the cost of counting, and the right
/// correction may be anything from none to twice that.
double doubt_of_pace(const Burst& burst) {
    // Earlier releases made none. Counting slowed quick code more than slow code, by about this power of the pace.
    constexpr double without_correction = 0.25;
    return burst.counted_pace != 0 ? std::max(ratio(burst.pace, burst.counted_pace), 1.0)
                                   : std::pow(std::max(static_cast<double>(burst.pace), 1.0), without_correction);
}

/// The selected accesses of bursts, sorted in the ways that the curve and its band need.
class BurstSurvey {
public:
    BurstSurvey(const Profile& profile, const Job& job)
        : bursts_(profile.tables().bursts), censoring_(censoring_of(profile, job)), burst_weights_(bursts_.size()) {}

    static Needs needs() {
        return {.fields = {Field::site, Field::weight, Field::distance, Field::age, Field::burst},
                .order = Order::thread};
    }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            add_access(static_cast<Id>(batch[Field::site][row]), batch[Field::burst][row], batch[Field::age][row],
                       Distance::unpack(batch[Field::distance][row]), batch[Field::weight][row]);
        }
    }

    std::uint64_t samples() const { return total_.samples; }
    std::uint64_t bursts() const {
        return burst_weights_.size() - static_cast<std::uint64_t>(std::ranges::count(burst_weights_, 0.0));
    }

    void add_points(ReuseCurve& curve, const Job& job) const {
        const Parts parts = sum_up();
        const std::vector<double> errors = bootstrap(job);
        const double spread_of_few = student_factor();
        const auto tilted = tilted_.by_group();
        const std::vector<double> if_slower = censoring_.miss_ratios(tilted.at(0));
        const std::vector<double> if_faster = censoring_.miss_ratios(tilted.at(1));
        const std::vector<std::uint64_t>& sizes = censoring_.sizes();
        for (std::size_t size = 0; size < sizes.size(); ++size) {
            const Share before = curve.points.empty() ? Share{1, 1, 1} : curve.points.back().miss_ratio;
            const double value = std::min(parts.certain[size] + parts.expected[size], before.value);
            const Share counting = wilson_interval(value, ratio(total_.weight * total_.weight, total_.squared_weight));
            // Few bursts may have seen this far, and resampling so few says little.
            const double open = std::max(parts.undecided[size] - parts.expected[size], 0.0);
            const double thin = std::sqrt(parts.expected[size] * open / (bursts_past(sizes[size]) + 1));
            const double tilt = std::abs(if_faster[size] - if_slower[size]) / 2;
            const double drawn = spread_of_few * errors[size];
            const double down = std::hypot(std::max(drawn, value - counting.low), thin, tilt);
            const double up = std::hypot(std::max(drawn, counting.high - value), thin, tilt);
            const auto [below, above] = censoring_.room_around(
                {parts.oldest, parts.by_sweeps[size], parts.expected[size]}, total_.weight, size);
            curve.points.push_back(
                {sizes[size] * line_bytes,
                 {value, std::max(value - down - below, 0.0), std::clamp(value + up + above, value, before.high)}});
        }
        std::erase_if(curve.points, [](const CurvePoint& point) { return !is_curve_size(point.cache_bytes); });
        curve.reach = censoring_.reach() * line_bytes;
    }

private:
    /// Shares of all the selected accesses. All but the last are by size.
    struct Parts {
        std::vector<double> certain;
        std::vector<double> undecided; ///< first touches whose footprint had not reached the size
        std::vector<double> expected;  ///< the misses among those
        std::vector<double> by_sweeps; ///< the misses among those that only the lengths of sweeps suggest
        double oldest = 0;
    };

    void add_access(Id site, std::uint64_t burst, std::uint64_t age, Distance distance, std::uint64_t weight) {
        constexpr std::size_t group_count = 100;
        const auto value = static_cast<double>(weight);
        total_.add({}, 0, 0, weight);
        burst_weights_[burst] += value;
        by_site_.add(distance.is_censored ? site : 0, distance.is_censored ? age : 0, distance, value);
        by_burst_.add(burst % group_count, age, distance, value);
        if (burst != last_burst_) {
            last_burst_ = burst;
            tilt_ = doubt_of_pace(bursts_[burst]);
        }
        tilted_.add(0, age, distance, value / tilt_);
        tilted_.add(1, age, distance, value * tilt_);
    }

    Parts sum_up() const {
        const std::size_t count = censoring_.sizes().size();
        Parts parts{std::vector<double>(count), std::vector<double>(count), std::vector<double>(count),
                    std::vector<double>(count)};
        for (const auto& [site, cells] : by_site_.by_group()) {
            const Censoring::Chances& if_oldest = censoring_.oldest_of(static_cast<Id>(site));
            for (const AgeCell& cell : cells) {
                const double share = ratio(cell.weight, total_.weight);
                const Censoring::Chances& chances = censoring_.chances(static_cast<Id>(site), cell.age);
                for (std::size_t size = 0; size < count; ++size) {
                    parts.certain[size] += size < cell.sizes_reached ? share : 0;
                    const double undecided = size >= cell.sizes_reached && cell.is_censored ? share : 0;
                    parts.undecided[size] += undecided;
                    parts.expected[size] += undecided * chances[size];
                    parts.by_sweeps[size] +=
                        undecided * chances.back() * (if_oldest[size] - censoring_.usual_oldest(size));
                }
                parts.oldest += cell.is_censored ? share * chances.back() : 0;
            }
        }
        return parts;
    }

    double bursts_past(std::uint64_t lines) const {
        return static_cast<double>(std::ranges::count_if(
            bursts_, [&](const Burst& burst) { return burst_weights_[burst.id] > 0 && burst.lines >= lines; }));
    }

    /// From a standard error to a 95% range, for as many bursts as these are worth.
    double student_factor() const {
        WeightSum weights;
        for (const double weight : burst_weights_) {
            weights.add(weight);
        }
        const double count = std::max(effective_samples(weights), 2.0);
        return student_limit(0.05, static_cast<std::size_t>(count) - 1) * std::sqrt(count / (count - 1));
    }

    /// The standard error by size, from the curves of redrawn bursts. Accesses of one burst are alike, so whole bursts
    /// are drawn.
    std::vector<double> bootstrap(const Job& job) const {
        constexpr std::size_t replicates = 160;
        const auto groups = by_burst_.by_group();
        const auto curve_of = [&](const std::vector<double>& draws) {
            std::vector<AgeCell> cells;
            for (std::size_t index = 0; const auto& [number, group] : groups) {
                for (AgeCell cell : group) {
                    cell.weight *= draws[index];
                    cells.push_back(cell);
                }
                ++index;
            }
            return censoring_.miss_ratios(cells);
        };
        const std::vector<double> whole = curve_of(std::vector<double>(groups.size(), 1));
        std::vector<double> errors(whole.size());
        std::mt19937 random(1);
        for (std::size_t replicate = 0; replicate < replicates; ++replicate) {
            job.step(0, 0);
            std::vector<double> draws(groups.size());
            for (std::size_t draw = 0; draw < draws.size(); ++draw) {
                ++draws[random() % draws.size()];
            }
            const std::vector<double> redrawn = curve_of(draws);
            for (std::size_t size = 0; size < whole.size(); ++size) {
                errors[size] += std::pow(redrawn[size] - whole[size], 2) / replicates;
            }
        }
        std::ranges::transform(errors, errors.begin(), [](double variance) { return std::sqrt(variance); });
        return errors;
    }

    const IdTable<Burst>& bursts_;
    const Censoring& censoring_;
    std::vector<double> burst_weights_;
    Tally total_;
    AgeCells by_site_{censoring_.sizes()};
    AgeCells by_burst_{censoring_.sizes()};
    AgeCells tilted_{censoring_.sizes()};
    std::uint64_t last_burst_ = UINT64_MAX;
    double tilt_ = 1;
};

} // namespace

Planned<ReuseCurve> plan_curve_of_bursts(Scan& scan, const Selection& selection, const StreamChoice& streams,
                                         const Job& job) {
    const BurstSurvey& survey = scan.add(selection, streams, BurstSurvey(scan.profile(), job));
    return [&survey, streams, job] {
        constexpr std::uint64_t fewest_samples = 20;
        ReuseCurve curve{.streams = streams, .samples = survey.samples(), .bursts = survey.bursts()};
        if (curve.samples >= fewest_samples) {
            survey.add_points(curve, job);
        }
        return curve;
    };
}

} // namespace memsample
