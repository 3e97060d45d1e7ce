#include "represent/window_weights.hpp"

#include "represent/native_pace.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// All the routines of the probes whose windows are written, in order, and the native time of each.
class RoutineTimes {
public:
    explicit RoutineTimes(const ProbeRecords& records) {
        for (const ProbeRecord& record : records) {
            if (record.threads.front().windows.empty()) {
                break;
            }
            Entry& entry = probes_.emplace_back(Entry{&record});
            for (std::size_t thread = 0; thread < record.threads.size(); ++thread) {
                entry.first_routines.push_back(routines_.size());
                for (std::size_t number = 0; number < record.threads[thread].plan.routines.all().size(); ++number) {
                    TimedRoutine& timed = routines_.emplace_back(TimedRoutine{&record, thread, number});
                    timed.behaviour = behaviour_of(timed.routine());
                }
            }
        }
    }

    void add(const NativeSample& sample, bool is_drifting) {
        // Code that a probe has on other data, or at an earlier stage, is more like it than not.
        constexpr double partly = 0.3;
        const auto [probe, match] = best_for(sample);
        // No probe has an access near this sample, nor is it one.
        if (match.fit == Fit::none && !sample.is_access) {
            return;
        }
        TimedRoutine& timed = routines_[probes_[probe].first_routines[match.thread] + match.routine];
        timed.own.add(sample);
        const bool is_beyond_probes = is_drifting && sample.clock > probes_.back().record->last_clock();
        if (match.fit == Fit::none) {
            timed.unlike_time += static_cast<double>(sample.cpu_time);
        } else if (match.fit == Fit::code || is_beyond_probes || timed.record->is_opening) {
            timed.unlike_time += partly * static_cast<double>(sample.cpu_time);
        }
    }

    std::size_t probes() const { return probes_.size(); }
    const std::vector<TimedRoutine>& routines() const { return routines_; }
    std::size_t first_routine(std::size_t probe, std::size_t thread) const {
        return probes_[probe].first_routines[thread];
    }

private:
    struct Entry {
        const ProbeRecord* record = nullptr;
        std::vector<std::size_t> first_routines; ///< by thread
    };

    std::uint32_t behaviour_of(const Routine& routine) {
        constexpr double alike_curves = 0.03;
        for (std::uint32_t index = 0; index < founders_.size(); ++index) {
            if (founders_[index]->curve_distance_to(routine) <= alike_curves &&
                founders_[index]->shares_code_with(routine)) {
                return index + 1;
            }
        }
        founders_.push_back(&routine);
        return static_cast<std::uint32_t>(founders_.size());
    }

    /// The probes are tried from the nearest outwards. The opening, and a routine whose lines its probe was still
    /// meeting, serve only where no other fits as well.
    std::pair<std::size_t, ProbeRecord::Match> best_for(const NativeSample& sample) const {
        const auto clock_of = [](const Entry& entry) { return entry.record->clock; };
        auto later =
            static_cast<std::size_t>(std::ranges::lower_bound(probes_, sample.clock, {}, clock_of) - probes_.begin());
        std::size_t earlier = later;
        std::optional<std::pair<std::size_t, ProbeRecord::Match>> best;
        const auto rank = [this](const std::pair<std::size_t, ProbeRecord::Match>& choice) {
            const ProbeRecord& record = *probes_[choice.first].record;
            const ProbeRecord::Match& match = choice.second;
            const bool is_warm = record.threads[match.thread].plan.routines.all()[match.routine].is_warm();
            return std::tuple(match.fit, !record.is_opening, is_warm && match.fit != Fit::none);
        };
        while ((earlier > 0 || later < probes_.size()) && !(best && rank(*best) == std::tuple(Fit::full, true, true))) {
            const bool goes_back = later == probes_.size() ||
                                   (earlier > 0 && 2 * sample.clock < probes_[earlier - 1].record->last_clock() +
                                                                          clock_of(probes_[later]));
            const std::size_t probe = goes_back ? --earlier : later++;
            const std::pair choice(probe, probes_[probe].record->match(sample));
            best = !best || rank(choice) > rank(*best) ? choice : best;
        }
        return best.value();
    }

    std::vector<Entry> probes_;
    std::vector<TimedRoutine> routines_;
    std::vector<const Routine*> founders_; ///< the first routine of each behaviour
};

/// What a trusted marker says of its routine, where the samples say otherwise.
struct CountVerdict {
    double fewest_rows = 0;   ///< counted in a time that drew hardly a sample
    bool has_changed = false; ///< its passes have become far rarer than their time suggests
};

CountVerdict verdict_of_count(const TimedRoutine& timed, const NativePace& pace) {
    constexpr double trusted_doubt = 0.1;
    constexpr double few_samples = 4;
    constexpr double enough_samples = 24;
    constexpr double far_rarer = 2.5;
    const std::optional<Marker>& marker = timed.routine().marker;
    if (timed.thread != 0 || !marker || marker->doubt > trusted_doubt) {
        return {};
    }
    const MarkerCount& count = timed.record->sequels[timed.number].count;
    const double rows = static_cast<double>(count.touches) * marker->rows_a_touch;
    const double expected = pace.value * count.counted.time;
    return {count.counted.samples < few_samples ? rows : 0,
            count.counted.samples >= enough_samples && far_rarer * (rows + marker->rows_a_touch) < expected};
}

DetailWindow weighed(DetailWindow window, const WindowPlan& plan, const TimedRoutine& timed, const NativePace& pace,
                     double unsampled_share) {
    constexpr double least_doubt = 0.05;
    const double rows_a_time = plan.native_share * pace.value;
    const CountVerdict verdict = verdict_of_count(timed, pace);
    const double native = std::max(rows_a_time * timed.own.time, plan.native_share * verdict.fewest_rows);
    const double share_in_doubt = unsampled_share + (verdict.has_changed ? 0.6 : 0);
    const double unlike = std::min(rows_a_time * timed.unlike_time + share_in_doubt * native, native);
    const double factor = std::exp(least_doubt + 2 * pace.doubt);
    const auto with_traced = [&](double rows) {
        return static_cast<std::uint64_t>(std::llround(plan.traced_rows + rows));
    };
    window.behaviour = timed.behaviour;
    window.stands_for = with_traced(native);
    // Other code may make far fewer accesses in the same time, or far more.
    window.fewest = with_traced((native - unlike + unlike / 4) / factor);
    window.most = with_traced((native - unlike + unlike * 4) * factor);
    window.unlike = static_cast<std::uint64_t>(unlike);
    window.period = static_cast<std::uint64_t>(ratio(ratio(window.rows, window.iterations), pace.wall_pace));
    return window;
}

} // namespace

std::vector<DetailWindow> weigh_windows(const ProbeRecords& records, const NativeSamples& samples, bool is_drifting) {
    RoutineTimes times(records);
    if (times.probes() == 0) {
        return {};
    }
    for (const NativeSample& sample : samples.all()) {
        times.add(sample, is_drifting);
    }
    const std::vector<NativePace> paces = native_paces(times.routines());
    // Code may have drawn no sample, and a change in the work that moves a dozen of them passes for chance.
    constexpr double unnoticed_samples = 12;
    const double unsampled_share = std::min(ratio(unnoticed_samples, samples.all().size()), 1.0);
    std::vector<DetailWindow> windows;
    for (std::size_t probe = 0; probe < times.probes(); ++probe) {
        for (std::size_t thread = 0; thread < records[probe].threads.size(); ++thread) {
            const ProbeRecord::ThreadPart& part = records[probe].threads[thread];
            for (std::size_t index = 0; index < part.windows.size(); ++index) {
                const WindowPlan& plan = part.plan.windows[index];
                const TimedRoutine& timed = times.routines()[times.first_routine(probe, thread) + plan.routine];
                windows.push_back(weighed(part.windows[index], plan, timed, paces[timed.behaviour], unsampled_share));
                windows.back().probe = static_cast<std::uint32_t>(probe + 1);
            }
        }
    }
    return windows;
}

} // namespace memsample
