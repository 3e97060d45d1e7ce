#include "analysis/reuse/reuse_measure.hpp"

#include "analysis/reuse/censoring.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace memsample {
namespace {

/// The selected accesses of bursts, sorted in the ways that the curve and its band need.
class BurstSurvey {
public:
    BurstSurvey(const Profile& profile, const Job& job)
        : bursts_(profile.tables().bursts), censoring_(censoring_of(profile, job)), has_access_(bursts_.size()) {}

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
    std::uint64_t bursts() const { return static_cast<std::uint64_t>(std::ranges::count(has_access_, true)); }

    void add_points(ReuseCurve& curve, const Job& job) const {
        const Parts parts = sum_up();
        const std::vector<std::vector<double>> errors = bootstrap(job);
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
            const std::vector<double>& own = errors[size];
            const double down = std::hypot(std::max(-own[own.size() / 40], value - counting.low), thin, tilt);
            const double up =
                std::hypot(std::max(own[own.size() - 1 - own.size() / 40], counting.high - value), thin, tilt);
            curve.points.push_back(
                {sizes[size] * line_bytes,
                 {value, std::max(value - down - parts.oldest * censoring_.room_below(size), 0.0),
                  std::clamp(value + up + parts.oldest * censoring_.room_above(size), value, before.high)}});
        }
        std::erase_if(curve.points, [](const CurvePoint& point) { return !is_curve_size(point.cache_bytes); });
        curve.reach = censoring_.reach() * line_bytes;
    }

private:
    /// Shares of all the selected accesses. The first three are by size.
    struct Parts {
        std::vector<double> certain;
        std::vector<double> undecided; ///< first touches whose footprint had not reached the size
        std::vector<double> expected;  ///< the misses among those

        double oldest = 0;
    };

    void add_access(Id site, std::uint64_t burst, std::uint64_t age, Distance distance, std::uint64_t weight) {
        constexpr std::size_t group_count = 100;
        // Pacing slows quick code more than slow code, by an unknown amount.
        constexpr double pace_doubt = 0.25;
        const auto value = static_cast<double>(weight);
        total_.add({}, 0, 0, weight);
        has_access_[burst] = true;
        by_site_.add(distance.is_censored ? site : 0, distance.is_censored ? age : 0, distance, value);
        by_burst_.add(burst % group_count, age, distance, value);
        if (burst != last_burst_) {
            last_burst_ = burst;
            tilt_ = std::pow(std::max(static_cast<double>(bursts_[burst].pace), 1.0), pace_doubt);
        }
        tilted_.add(0, age, distance, value / tilt_);
        tilted_.add(1, age, distance, value * tilt_);
    }

    Parts sum_up() const {
        const std::size_t count = censoring_.sizes().size();
        Parts parts{std::vector<double>(count), std::vector<double>(count), std::vector<double>(count)};
        for (const auto& [site, cells] : by_site_.by_group()) {
            for (const AgeCell& cell : cells) {
                const double share = ratio(cell.weight, total_.weight);
                const Censoring::Chances& chances = censoring_.chances(static_cast<Id>(site), cell.age);
                for (std::size_t size = 0; size < count; ++size) {
                    parts.certain[size] += size < cell.sizes_reached ? share : 0;
                    const double undecided = size >= cell.sizes_reached && cell.is_censored ? share : 0;
                    parts.undecided[size] += undecided;
                    parts.expected[size] += undecided * chances[size];
                }

                parts.oldest += cell.is_censored ? share * chances.back() : 0;
            }
        }
        return parts;
    }

    double bursts_past(std::uint64_t lines) const {
        return static_cast<double>(std::ranges::count_if(
            bursts_, [&](const Burst& burst) { return has_access_[burst.id] && burst.lines >= lines; }));
    }

    /// By size, in order: how far curves of redrawn bursts lie from the one of all. Accesses of one burst
    /// are alike, so whole bursts are drawn.
    std::vector<std::vector<double>> bootstrap(const Job& job) const {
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
        std::vector<std::vector<double>> errors(whole.size());
        std::mt19937 random(1);
        for (std::size_t replicate = 0; replicate < replicates; ++replicate) {
            job.step(0, 0);
            std::vector<double> draws(groups.size());
            for (std::size_t draw = 0; draw < draws.size(); ++draw) {
                ++draws[random() % draws.size()];
            }
            const std::vector<double> redrawn = curve_of(draws);
            for (std::size_t size = 0; size < whole.size(); ++size) {
                errors[size].push_back(redrawn[size] - whole[size]);
            }
        }
        std::ranges::for_each(errors, std::ranges::sort);
        return errors;
    }

    const IdTable<Burst>& bursts_;
    const Censoring& censoring_;
    std::vector<bool> has_access_;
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
