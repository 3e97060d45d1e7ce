#include "analysis/phases/phases.hpp"

#include "analysis/phases/phase_detector.hpp"
#include "analysis/phases/sample_features.hpp"
#include "scan/scan.hpp"
#include "stats/periodicity.hpp"
#include "support/hash.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Counts features in an array, and hands them over sparse.
class FeatureCounter {
public:
    explicit FeatureCounter(std::size_t features) : counts_(features) {}

    void add(std::uint32_t feature) {
        if (counts_[feature]++ == 0) {
            seen_.push_back(feature);
        }
    }
    FeatureCounts take() {
        std::ranges::sort(seen_);
        FeatureCounts counts;
        for (const std::uint32_t feature : std::exchange(seen_, {})) {
            counts.emplace_back(feature, std::exchange(counts_[feature], 0));
        }
        return counts;
    }

private:
    std::vector<std::uint32_t> counts_;
    std::vector<std::uint32_t> seen_;
};

/// Cuts the samples into slices: coarse ones for the phases, and fine ones for the period.
class SliceCutter {
public:
    SliceCutter(const Profile& profile, const SampleFeatures& features, std::uint64_t samples)
        : profile_(profile), features_(features), code_(features.function_names.size()), data_(features.data_count) {
        const std::uint64_t duration = profile.duration();
        const std::uint64_t sample_gap = duration / std::max<std::uint64_t>(samples, 1);
        // 10 ms, but shorter for a short run, and longer for a long or thinly sampled one.
        slice_ = std::max({std::clamp(duration / 100, microsecond, 10 * millisecond), duration / 32768,
                           std::min(sample_gap, UINT64_MAX / 4) * 4});
        tick_ = std::max({slice_ / 5, sample_gap, duration / 65536});
        sketches_.resize(duration / tick_ + 1);
        tick_samples_.resize(sketches_.size());
    }

    static Needs needs() { return {{Field::time}, true, Order::time}; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            // Bursts, and the intervals of a trace, overlap in time.
            const std::uint64_t elapsed = std::max(profile_.elapsed(batch[Field::time][row]), open_.start);
            if (elapsed >= open_.end) {
                close_slice();
                open_.start = elapsed / slice_ * slice_;
                open_.end = open_.start + std::min(slice_, UINT64_MAX - open_.start);
            }
            if (elapsed - tick_index_ * tick_ >= tick_) {
                tick_index_ = elapsed / tick_;
            }
            const std::uint64_t site = batch[Field::site][row];
            const std::uint64_t object = batch.objects[row];
            ++open_.signature.samples;
            ++tick_samples_[tick_index_];
            code_.add(features_.function_of_site[site]);
            data_.add(features_.data_of_object[object]);
            const std::uint64_t part = batch[Field::address][row] >> features_.part_shift_of_object[object];
            for (const std::uint64_t hash :
                 {features_.line_of_site[site], scramble(part << 24 ^ features_.data_of_object[object])}) {
                sketches_[tick_index_][hash >> 60] += (hash >> 59 & 1) != 0 ? 1.0F : -1.0F;
            }
        }
    }

    std::vector<Stretch> stretches() {
        close_slice();
        return detector_.stretches();
    }

    /// Only the mix counts: a program that is preempted at a steady rate is not thereby periodic.
    void find_iterations(Phases& phases) {
        for (std::size_t tick = 0; tick < sketches_.size(); ++tick) {
            for (std::size_t part = 0; part < sketches_[tick].size(); ++part) {
                // A tick with no samples is taken to be like the one before it.
                if (tick_samples_[tick] > 0) {
                    sketches_[tick][part] /= static_cast<float>(tick_samples_[tick]);
                } else if (tick > 0) {
                    sketches_[tick][part] = sketches_[tick - 1][part];
                }
            }
        }
        if (const auto found = find_periodicity(sketches_)) {
            phases.period = found->period * static_cast<double>(tick_);
            for (const double start : found->starts) {
                phases.iteration_starts.push_back(static_cast<std::uint64_t>(start) * tick_);
            }
        }
    }

private:
    void close_slice() {
        if (open_.signature.samples > 0) {
            open_.signature.code = code_.take();
            open_.signature.data = data_.take();
            detector_.add(std::exchange(open_, {}));
        }
    }

    const Profile& profile_;
    const SampleFeatures& features_;
    FeatureCounter code_;
    FeatureCounter data_;
    std::uint64_t slice_;
    std::uint64_t tick_;
    std::uint64_t tick_index_ = 0;
    SignedSlice open_;
    PhaseDetector detector_;
    std::vector<Sketch> sketches_;
    std::vector<std::uint64_t> tick_samples_;
};

/// The program's own phases replace those that were found.
void follow_marks(const Profile& profile, Phases& phases) {
    const std::uint64_t end = std::max(profile.duration(), profile.duration() + 1);
    phases.stretches.clear();
    phases.names.clear();
    phases.are_named = true;
    std::map<std::string, std::uint32_t> numbers;
    const auto start = [&](std::uint64_t time, const std::string& name) {
        const auto [known, added] = numbers.try_emplace(name, static_cast<std::uint32_t>(numbers.size() + 1));
        if (added) {
            phases.names.push_back(name.empty() ? "(unnamed)" : name);
        }
        if (!phases.stretches.empty()) {
            phases.stretches.back().time.end = time;
        }
        phases.stretches.push_back({{time, end}, known->second});
    };
    start(0, "");
    for (const PhaseMark& mark : profile.tables().phase_marks) {
        start(profile.elapsed(mark.time), mark.name);
    }
}

/// The recorder saw all the samples, or counted the iterations, so its period is the better one.
void take_recorded_period(const Tables& tables, Phases& phases) {
    struct Periods {
        double weight = 0;
        double weighted_sum = 0;
    };
    std::map<std::uint32_t, Periods> behaviours;
    for (const DetailWindow& window : tables.windows) {
        if (window.period != 0) {
            const auto weight = static_cast<double>(window.estimated_rows());
            Periods& sums = behaviours[window.behaviour];
            sums.weight += weight;
            sums.weighted_sum += weight * static_cast<double>(window.period);
        }
    }
    if (behaviours.empty()) {
        return;
    }
    const Periods main =
        std::ranges::max_element(behaviours, {}, [](const auto& entry) { return entry.second.weight; })->second;
    const double period = ratio(main.weighted_sum, main.weight);
    if (phases.period && std::abs(*phases.period - period) > period / 4) {
        phases.iteration_starts.clear();
    }
    phases.period = period;
}

/// Counts of load and store samples say little of where the time goes, so a phase that has a wait is named by that.
void name_by_wait(const Profile& profile, const SampleFeatures& features, const StreamChoice& streams, Phases& phases,
                  const Job& job) {
    std::vector<std::map<std::uint32_t, double>> waits(phases.names.size());
    for_each_batch(profile, {}, streams, {{Field::time, Field::site, Field::weight}}, job, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::uint32_t function = features.function_of_site[batch[Field::site][row]];
            if (const std::uint64_t wait = batch[Field::weight][row];
                wait != 0 && function != features.agent_function) {
                const std::size_t stretch = phases.stretch_at(profile.elapsed(batch[Field::time][row]));
                waits[phases.stretches[stretch].phase - 1][function] += static_cast<double>(wait);
            }
        }
    });
    for (std::size_t phase = 0; phase < waits.size(); ++phase) {
        const auto top = std::ranges::max_element(waits[phase], {}, [](const auto& entry) { return entry.second; });
        if (top != waits[phase].end()) {
            phases.names[phase] = features.function_names[top->first];
        }
    }
}

Phases find_phases(const Profile& profile, const Job& job) {
    const SampleFeatures features(profile);
    const StreamChoice streams = fittest_streams(profile, {}, Purpose::time);
    // The timer's samples share their chunks with the hardware's.
    const double own_part = streams.traits.has_distances ? 1 : profile.census().share_of(streams.streams);
    const auto samples = static_cast<std::uint64_t>(own_part * static_cast<double>(stored_samples(profile, streams)));
    const double for_cutting = streams.weighing.is_wait() ? 0.6 : 1;
    SliceCutter cutter =
        scan_for(profile, {}, streams, SliceCutter(profile, features, samples), job.part(0, for_cutting));

    Phases phases;
    std::vector<Signature> signatures;
    for (const Stretch& stretch : cutter.stretches()) {
        // Time with no samples goes to the stretch before it.
        const std::uint64_t start = phases.stretches.empty() ? 0 : phases.stretches.back().time.end = stretch.start;
        phases.stretches.push_back({{start, std::max(profile.duration(), profile.duration() + 1)}, stretch.phase});
        signatures.resize(std::max<std::size_t>(signatures.size(), stretch.phase));
        signatures[stretch.phase - 1].add(stretch.signature);
    }
    for (const Signature& signature : signatures) {
        phases.names.push_back(features.name_of_phase(signature));
    }
    if (streams.weighing.is_wait() && !phases.stretches.empty()) {
        name_by_wait(profile, features, streams, phases, job.part(for_cutting, 1));
    }
    cutter.find_iterations(phases);
    take_recorded_period(profile.tables(), phases);
    if (!profile.tables().phase_marks.empty()) {
        follow_marks(profile, phases);
    }
    return phases;
}

} // namespace

std::size_t Phases::stretch_at(std::uint64_t elapsed) const {
    const auto after =
        std::ranges::upper_bound(stretches, elapsed, {}, [](const Stretch& stretch) { return stretch.time.begin; });
    return static_cast<std::size_t>(after - stretches.begin()) - 1;
}

std::vector<Range> Phases::times_of(std::uint32_t phase, const Range& within) const {
    if (std::ranges::find(stretches, phase, &Stretch::phase) == stretches.end()) {
        throw Error("there is no phase {}: this session has {}, numbered from 1", phase, names.size());
    }
    std::vector<Range> times;
    for (const Stretch& stretch : stretches) {
        if (const Range part{std::max(stretch.time.begin, within.begin), std::min(stretch.time.end, within.end)};
            stretch.phase == phase && part.begin < part.end) {
            times.push_back(part);
        }
    }
    return times;
}

const Phases& phases_of(const Profile& profile, const Job& job) {
    return profile.remember<Phases>(job, [&] { return find_phases(profile, job); });
}

Selection with_phase_times(Selection selection, const Profile& profile, const Job& job) {
    selection.phase_times = selection.phase ? phases_of(profile, job).times_of(*selection.phase) : std::vector<Range>();
    return selection;
}

Job resolve_selection(Selection& selection, const Profile& profile, const Job& job) {
    const double for_the_phases = selection.phase ? 0.4 : 0;
    resolve_clock_time(selection, profile);
    selection = with_phase_times(std::move(selection), profile, job.part(0, for_the_phases));
    return job.part(for_the_phases, 1);
}

} // namespace memsample
