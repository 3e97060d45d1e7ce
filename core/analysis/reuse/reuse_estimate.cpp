#include "analysis/reuse/reuse_estimate.hpp"

#include "support/hash.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

struct PlacedSample {
    std::uint64_t group; ///< a phase of one process, which has a cache to itself
    std::uint64_t object;
    std::uint64_t line;
    double weight;
};

/// Lines that are taken to be equally popular.
struct LineGroup {
    double lines = 1;
    double weight = 0;
    double pairs = 0;       ///< of its samples, if it is wider than a line
    double equal_pairs = 0; ///< those that fell on one line
};

/// Halves a range of lines while it holds at least `enough` of the sorted samples.
void cut_into_groups(std::span<const PlacedSample> samples, double low, double high, std::size_t enough,
                     std::vector<LineGroup>& groups) {
    const auto first = static_cast<double>(samples.front().line);
    const double reach = static_cast<double>(samples.back().line) - first;
    const auto count = static_cast<double>(samples.size());
    // Random points leave about one gap free at either end. If these leave most of the range, it is not in use.
    if (const double gap = ratio(reach, count - 1); samples.size() >= 4 && reach + 2 * gap < (high - low) / 2) {
        low = std::max(low, first - gap);
        high = std::min(high, first + reach + gap + 1);
    }
    const double middle = std::clamp((low + high) / 2, first + 0.5, std::max(first + reach, first + 0.5));
    const auto lower = static_cast<std::size_t>(
        std::ranges::partition_point(
            samples, [&](const PlacedSample& sample) { return static_cast<double>(sample.line) < middle; }) -
        samples.begin());
    if (samples.size() >= enough && lower > 0 && lower < samples.size()) {
        cut_into_groups(samples.first(lower), low, middle, enough, groups);
        cut_into_groups(samples.subspan(lower), middle, high, enough, groups);
        return;
    }
    LineGroup line_group{std::max(high - low, 1.0)};
    line_group.pairs = reach > 0 ? count * (count - 1) / 2 : 0;
    for (std::size_t index = 0, run = 0; index < samples.size(); ++index) {
        run = index > 0 && samples[index].line == samples[index - 1].line ? run + 1 : 0;
        line_group.equal_pairs += reach > 0 ? static_cast<double>(run) : 0;
        line_group.weight += samples[index].weight;
    }
    groups.push_back(line_group);
}

/// One cache's lines, in classes of about equal popularity.
class Popularity {
public:
    void add(double lines, double weight) {
        constexpr double classes_per_doubling = 3;
        if (weight > 0) {
            auto& [class_lines, class_weight] =
                classes_[static_cast<int>(std::floor(classes_per_doubling * std::log2(weight / lines)))];
            class_lines += lines;
            class_weight += weight;
        }
    }

    /// A line stays for a fixed time after its last use: the time in which the cache's worth of lines is touched.
    double missed_weight(double cache_lines) const {
        double low = -140;
        double high = 140;
        double missed = 0;
        for (int step = 0; step < 24; ++step) {
            const double time = std::exp2((low + high) / 2);
            double resident = 0;
            missed = 0;
            for (const auto& [key, members] : classes_) {
                const double absent = std::expm1(-members.second / members.first * time);
                resident -= members.first * absent;
                missed += members.second * (1 + absent);
            }
            (resident < cache_lines ? low : high) = (low + high) / 2;
        }
        return missed;
    }

private:
    std::map<int, std::pair<double, double>> classes_;
};

/// As few misses as the samples allow, the estimate, and as many.
struct Models {
    Popularity fewest;
    Popularity likely;
    Popularity most;
};

/// Samples that share a line more often than chance show that only part of each group is in use.
void add_object(const std::vector<LineGroup>& groups, const std::vector<LineGroup>& coarse_groups, Models& models) {
    constexpr double enough_pairs = 8;
    double seen = 0;
    double by_chance = 0;
    for (const LineGroup& line_group : groups) {
        seen += line_group.equal_pairs;
        by_chance += line_group.pairs / line_group.lines;
    }
    const double error = 2 * std::sqrt(seen);
    const auto add_to = [](Popularity& model, const std::vector<LineGroup>& from, double crowding) {
        for (const LineGroup& line_group : from) {
            model.add(std::max(line_group.lines / std::max(crowding, 1.0), 1.0), line_group.weight);
        }
    };
    add_to(models.fewest, groups, by_chance > 0 ? (seen + error + 3) / by_chance : HUGE_VAL);
    add_to(models.likely, groups, seen >= enough_pairs ? seen / by_chance : 1);
    // Chance makes small groups look unequal, and so the curve too low, which its upper bound must not be.
    add_to(models.most, coarse_groups, ratio(seen - error, by_chance));
}

/// The samples that show only their object. Nothing tells whether they would hit, unless all of it fits.
class ObjectOnlyWeights {
public:
    void add(const DataObject& object, double weight) {
        by_size_[object.size != 0 ? object.size : UINT64_MAX] += weight;
    }

    /// As the other samples were thinned.
    void scale(double kept) {
        for (auto& [size, weight] : by_size_) {
            weight *= kept;
        }
    }

    /// Widens the range of the miss ratio of the other samples, whose weight is `placed`.
    Share widened(Share misses, double placed, std::uint64_t cache_bytes) const {
        double all = placed;
        double may_miss = 0;
        for (const auto& [size, weight] : by_size_) {
            all += weight;
            may_miss += size > cache_bytes ? weight : 0;
        }
        return {misses.value, misses.low * ratio(placed, all),
                std::max(misses.high, ratio(misses.high * placed + may_miss, all))};
    }

private:
    std::map<std::uint64_t, double> by_size_;
};

/// Keeps a uniform subsample of bounded size.
class Subsampler {
public:
    Subsampler(const Profile& profile, const Phases& phases) : profile_(profile), phases_(phases) {}

    static Needs needs() { return {{Field::time, Field::weight}, true, Order::thread}; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const auto weight = static_cast<double>(batch[Field::weight][row]);
            if (weight == 0) {
                continue;
            }
            if (batch[Field::address][row] != 0) {
                offer(batch, row);
                continue;
            }
            ++unplaced_;
            if (batch.objects[row] != 0) {
                object_only_.add(profile_.objects()[batch.objects[row]], weight);
            }
        }
    }

    /// In order of group, object and line.
    std::vector<PlacedSample> sorted() const {
        std::vector<PlacedSample> samples = kept_;
        std::ranges::sort(samples, {}, [](const PlacedSample& sample) {
            return std::tuple(sample.group, sample.object, sample.line);
        });
        return samples;
    }

    std::uint64_t unplaced() const { return unplaced_; }

    /// These are thinned as the others were.
    ObjectOnlyWeights object_only() const {
        ObjectOnlyWeights weights = object_only_;
        weights.scale(seen_ > 0 ? ratio(kept_.size(), seen_) : 1);
        return weights;
    }

private:
    /// This is reservoir sampling, with a hash for its random numbers.
    void offer(const Batch& batch, std::size_t row) {
        constexpr std::size_t most_kept = 1 << 19;
        ++seen_;
        const std::uint64_t slot = seen_ <= most_kept ? seen_ - 1 : scramble(seen_) % seen_;
        if (slot >= most_kept) {
            return;
        }
        const std::uint64_t elapsed = profile_.elapsed(batch[Field::time][row]);
        const std::uint64_t phase =
            phases_.stretches.empty() ? 0 : phases_.stretches[phases_.stretch_at(elapsed)].phase;
        kept_.resize(std::max<std::size_t>(kept_.size(), slot + 1));
        kept_[slot] = {phase << 32 | profile_.tables().regions[batch[Field::region][row]].process, batch.objects[row],
                       batch[Field::address][row] / line_bytes, static_cast<double>(batch[Field::weight][row])};
    }

    const Profile& profile_;
    const Phases& phases_;
    std::vector<PlacedSample> kept_;
    std::uint64_t seen_ = 0;
    std::uint64_t unplaced_ = 0;
    ObjectOnlyWeights object_only_;
};

std::uint64_t median_size(std::vector<LineGroup> groups, double weight) {
    std::ranges::sort(groups, {}, &LineGroup::lines);
    const auto median = std::ranges::find_if(
        groups, [left = weight / 2](const LineGroup& line_group) mutable { return (left -= line_group.weight) <= 0; });
    return static_cast<std::uint64_t>(std::min((median != groups.end() ? median->lines : 1), 0x1p56)) * line_bytes;
}

ReuseCurve estimate_curve(const Profile& profile, const StreamChoice& streams, const Subsampler& subsample,
                          const Job& job) {
    constexpr std::size_t fewest_samples = 20;
    ReuseCurve curve{.streams = streams, .unplaced = subsample.unplaced()};
    const ObjectOnlyWeights object_only = subsample.object_only();
    const std::vector<PlacedSample> samples = subsample.sorted();
    curve.samples = samples.size();
    if (samples.size() < fewest_samples) {
        return curve;
    }
    std::map<std::uint64_t, Models> caches;
    std::vector<LineGroup> all_groups;
    WeightSum total;
    for (auto first = samples.begin(); first != samples.end();) {
        const auto last = std::find_if(first, samples.end(), [&](const PlacedSample& sample) {
            return sample.group != first->group || sample.object != first->object;
        });
        const auto cut = [&](std::size_t enough) {
            const auto low = static_cast<double>(first->line);
            const auto high = static_cast<double>(last[-1].line + 1);
            // The object may reach beyond its samples.
            const double margin =
                std::max(ratio(profile.objects()[first->object].size, line_bytes) - (high - low), 0.0) / 2;
            std::vector<LineGroup> cut_up;
            cut_into_groups({first, last}, low - margin, high + margin, enough, cut_up);
            return cut_up;
        };
        const std::vector<LineGroup> groups = cut(24);
        add_object(groups, cut(400), caches[first->group]);
        all_groups.insert(all_groups.end(), groups.begin(), groups.end());
        for (; first != last; ++first) {
            total.add(first->weight);
        }
    }
    curve.resolution = median_size(std::move(all_groups), total.sum);
    const auto miss_ratio = [&](double missed) {
        return wilson_interval(std::min(ratio(missed, total.sum), 1.0), effective_samples(total));
    };

    const std::uint64_t at_least = curve_sizes(profile.tables(), 0).back();
    for (const std::uint64_t size : curve_sizes(profile.tables(), UINT64_MAX)) {
        job.step(0, 0);
        const auto missed_by = [&](Popularity Models::*model) {
            double missed = 0;
            for (const auto& [group, models] : caches) {
                missed += (models.*model).missed_weight(ratio(size, line_bytes));
            }
            return miss_ratio(missed);
        };
        const double value =
            std::min(missed_by(&Models::likely).value, curve.points.empty() ? 1 : curve.points.back().miss_ratio.value);
        const Share misses{value, std::min(missed_by(&Models::fewest).low, value),
                           std::max(missed_by(&Models::most).high, value)};
        curve.points.push_back({size, object_only.widened(misses, total.sum, size)});
        if (std::has_single_bit(size) && size >= at_least && value < 0.001) {
            break;
        }
    }
    return curve;
}

} // namespace

Planned<ReuseCurve> plan_estimated_curve(Scan& scan, const Selection& selection, const Phases& phases, const Job& job) {
    const Profile& profile = scan.profile();
    StreamChoice streams = fittest_streams(profile, selection, Purpose::time);
    streams.ignore_latencies();
    if (streams.traits.sees_only_pages) {
        return [streams] { return ReuseCurve{streams}; };
    }
    const Subsampler& subsample = scan.add(selection, streams, Subsampler(profile, phases));
    return [&profile, streams, &subsample, job] { return estimate_curve(profile, streams, subsample, job); };
}

} // namespace memsample
