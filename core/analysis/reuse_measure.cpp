#include "analysis/reuse_measure.hpp"

#include "analysis/censoring.hpp"
#include "analysis/cursor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace memsample {
namespace {

/// By bin: the share of accesses whose distance is in it or beyond.
using Survival = PerBin<double>;

Survival tail_shares(const PerBin<double>& weights, double total) {
    Survival shares{};
    std::partial_sum(weights.rbegin(), weights.rend(), shares.rbegin());
    for (double& share : shares) {
        share = std::min(ratio(share, total), 1.0);
    }
    return shares;
}

/// With `fallback` where the histogram has nothing at risk.
Survival kaplan_meier(const DistanceHistogram& histogram, const Hazards& fallback) {
    PerBin<double> hazards{};
    double at_risk = 0;
    for (std::size_t bin = distance_bins; bin-- > 0;) {
        at_risk += histogram.seen[bin];
        hazards[bin] = at_risk > 0 ? histogram.seen[bin] / at_risk : fallback[bin];
        at_risk += histogram.censored[bin];
    }
    Survival survival{1};
    for (std::size_t bin = 1; bin < distance_bins; ++bin) {
        survival[bin] = survival[bin - 1] * (1 - hazards[bin - 1]);
    }
    return survival;
}

template <class Share>
void add_points(ReuseCurve& curve, const Tables& tables, std::uint64_t largest_distance, Share share_at) {
    const std::uint64_t last =
        std::max(least_last_curve_size(tables), std::bit_ceil(largest_distance * line_bytes + 1));
    for (std::uint64_t size = first_curve_size; size <= std::min(last, std::uint64_t{1} << 40);
         size = next_curve_size(size)) {
        curve.points.push_back({size, share_at(distance_bin(size / line_bytes))});
    }
}

void measure_trace(ReuseCurve& curve, const Profile& profile, const Selection& selection, const Job& job) {
    PerBin<std::uint64_t> counts{};
    for (Cursor cursor(profile, selection, curve.streams, {{Field::distance}}, job);
         const Batch* batch = cursor.next();) {
        for (const std::uint64_t distance : (*batch)[Field::distance]) {
            ++counts[distance_bin(Distance::unpack(distance).lines)];
        }
        curve.samples += batch->size;
    }
    PerBin<double> weights{};
    std::uint64_t largest = 0;
    for (std::size_t bin = 0; bin < distance_bins; ++bin) {
        weights[bin] = static_cast<double>(counts[bin]);
        largest = counts[bin] > 0 && bin + 1 < distance_bins ? first_distance_in(bin) : largest;
    }
    const Survival missed = tail_shares(weights, static_cast<double>(curve.samples));
    if (curve.samples > 0) {
        add_points(curve, profile.tables(), largest, [&](std::size_t bin) {
            return Share{missed[bin], missed[bin], missed[bin]};
        });
    }
}

/// The selected accesses of bursts, sorted in the ways that the curve and its band need.
class BurstSurvey {
public:
    BurstSurvey(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Job& job)
        : bursts_(profile.tables().bursts), censoring_(censoring_of(profile, job)), has_access_(bursts_.size()) {
        const Wanted wanted{{Field::site, Field::weight, Field::distance, Field::burst}};
        for (Cursor cursor(profile, selection, streams, wanted, job); const Batch* batch = cursor.next();) {
            for (std::size_t row = 0; row < batch->size; ++row) {
                add(static_cast<Id>((*batch)[Field::site][row]), (*batch)[Field::burst][row],
                    Distance::unpack((*batch)[Field::distance][row]), (*batch)[Field::weight][row]);
            }
        }
    }

    std::uint64_t samples() const { return total_.samples; }
    std::uint64_t bursts() const { return static_cast<std::uint64_t>(std::ranges::count(has_access_, true)); }

    void add_points_to(ReuseCurve& curve, const Tables& tables, const Job& job) const {
        const Survival seen = tail_shares(all_.seen, total_.weight);
        const Survival censored = tail_shares(all_.censored, total_.weight);
        const Survival pooled = kaplan_meier(all_, censoring_.hazards());
        const Survival if_slower = kaplan_meier(tilted_[0], censoring_.hazards());
        const Survival if_faster = kaplan_meier(tilted_[1], censoring_.hazards());
        const std::vector<Survival> replicates = bootstrap(job);
        std::uint64_t largest = 0;
        for (const Burst& burst : bursts_) {
            largest = std::max({largest, burst.lines, burst.resident_bytes / line_bytes});
        }
        add_points(curve, tables, std::min(largest, Distance::infinite), [&](std::size_t bin) {
            const double certain = seen[bin] + censored[bin];
            const double value = certain + imputed_share(bin);
            const std::size_t last_seen = std::min(bin, censoring_.reach());
            std::vector<double> errors;
            for (const Survival& replicate : replicates) {
                errors.push_back(replicate[last_seen] - pooled[last_seen]);
            }
            std::ranges::sort(errors);
            // Few bursts may reach this far, and resampling so few says little.
            const double unsure = imputed_share(last_seen) * thinness(last_seen);
            const double tilt = std::abs(if_faster[last_seen] - if_slower[last_seen]) / 2;
            const double at_reach = seen[last_seen] + censored[last_seen] + imputed_share(last_seen);
            const Share counting =
                wilson_interval(std::min(at_reach, 1.0), ratio(total_.weight * total_.weight, total_.squared_weight));
            const double down =
                std::hypot(std::max(-errors[errors.size() / 40], at_reach - counting.low), unsure, tilt);
            const double up = std::hypot(
                std::max(errors[errors.size() - 1 - errors.size() / 40], counting.high - at_reach), unsure, tilt);
            const Share before = curve.points.empty() ? Share{1, 1, 1} : curve.points.back().miss_ratio;
            const double shown = std::min(value, before.value);
            return Share{shown, bin > last_seen ? 0 : std::clamp(at_reach - down, 0.0, shown),
                         std::clamp(at_reach + up, shown, before.high)};
        });
        curve.reach = first_distance_in(censoring_.reach()) * line_bytes;
    }

private:
    static constexpr std::size_t group_count = 128;

    void add(Id site, std::uint64_t burst, Distance distance, std::uint64_t weight) {
        // Pacing slows quick code more than slow code, by an unknown amount.
        constexpr double pace_doubt = 0.12;
        const auto value = static_cast<double>(weight);
        total_.add({}, 0, 0, weight);
        all_.add(distance, value);
        has_access_[burst] = true;
        groups_[burst % group_count].add(distance, value);
        if (burst != last_burst_) {
            last_burst_ = burst;
            tilt_ = std::pow(std::max(static_cast<double>(bursts_[burst].pace), 1.0), pace_doubt);
        }
        tilted_[0].add(distance, value / tilt_);
        tilted_[1].add(distance, value * tilt_);
        if (distance.is_censored) {
            censored_[std::uint64_t{site} * distance_bins + distance_bin(distance.lines)] += value;
        }
    }

    /// The share of accesses that were censored short of `bin`, and are expected to reach it.
    double imputed_share(std::size_t bin) const {
        double weight = 0;
        for (const auto& [key, own] : censored_) {
            const std::size_t from = key % distance_bins;
            weight +=
                from < bin ? own * censoring_.chance_of_reaching(static_cast<Id>(key / distance_bins), from, bin) : 0;
        }
        return ratio(weight, total_.weight);
    }

    double thinness(std::size_t bin) const {
        const auto reaching = std::ranges::count_if(bursts_, [&](const Burst& burst) {
            return has_access_[burst.id] && distance_bin(std::min(burst.lines, Distance::infinite)) + 1 >= bin;
        });
        return 1 / std::sqrt(std::max(static_cast<double>(reaching), 1.0));
    }

    /// Accesses of one burst are alike, so whole bursts are drawn.
    std::vector<Survival> bootstrap(const Job& job) const {
        constexpr std::size_t replicate_count = 200;
        std::vector<const DistanceHistogram*> groups;
        for (const auto& [number, group] : groups_) {
            groups.push_back(&group);
        }
        std::mt19937 random(1);
        std::vector<Survival> replicates;
        while (replicates.size() < replicate_count) {
            job.step(0, 0);
            DistanceHistogram sum;
            for (std::size_t draw = 0; draw < groups.size(); ++draw) {
                const DistanceHistogram& group = *groups[random() % groups.size()];
                std::ranges::transform(sum.seen, group.seen, sum.seen.begin(), std::plus());
                std::ranges::transform(sum.censored, group.censored, sum.censored.begin(), std::plus());
            }
            replicates.push_back(kaplan_meier(sum, censoring_.hazards()));
        }
        return replicates;
    }

    const IdTable<Burst>& bursts_;
    const Censoring& censoring_;
    std::vector<bool> has_access_;
    Tally total_;
    DistanceHistogram all_;
    std::map<std::size_t, DistanceHistogram> groups_;
    std::array<DistanceHistogram, 2> tilted_;
    std::map<std::uint64_t, double> censored_; ///< by site and bin
    std::uint64_t last_burst_ = UINT64_MAX;
    double tilt_ = 1;
};

} // namespace

ReuseCurve measure_reuse(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                         const Job& job) {
    constexpr std::uint64_t fewest_samples = 20;
    ReuseCurve curve{streams};
    if (streams.source == Source::trace) {
        measure_trace(curve, profile, selection, job);
        return curve;
    }
    const auto survey = std::make_unique<BurstSurvey>(profile, selection, streams, job);
    curve.samples = survey->samples();
    curve.bursts = survey->bursts();
    if (curve.samples >= fewest_samples) {
        survey->add_points_to(curve, profile.tables(), job);
    }
    return curve;
}

} // namespace memsample
