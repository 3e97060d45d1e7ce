#include "represent/native_pace.hpp"

#include "stats/median.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// Estimates of one pace, each weighted by how sure it is.
class PaceEvidence {
public:
    void add(double pace, double doubt) {
        const double weight = 1 / (doubt * doubt);
        logs_ += weight * std::log(pace);
        weight_ += weight;
    }
    double value() const { return std::exp(logs_ / weight_); }
    double doubt() const { return 1 / std::sqrt(weight_); }

private:
    double logs_ = 0;
    double weight_ = 0;
};

/// The tracer slows a tight loop by about half, and adds little to one that computes or waits for long.
double guessed_pace(const Routine& routine) {
    constexpr double tracers_share = 0.4;
    constexpr double most_tracers_time = 1.5;
    constexpr double least_time = 0.05;
    return 1 /
           std::max(routine.traced_time - std::min(tracers_share * routine.traced_time, most_tracers_time), least_time);
}

/// A marker in an array that has since been freed counts nothing, or another's touches.
bool is_plausible(const ProbeRecord::Sequel& sequel, const Routine& routine) {
    constexpr double most_slower = 20;
    // One that the probe saw only once or twice is trusted less.
    const double most_faster = routine.marker->doubt < 0.2 ? 12 : 4;
    constexpr double slack_samples = 4;
    const double touches_a_time = guessed_pace(routine) / routine.marker->rows_a_touch;
    const double expected = touches_a_time * sequel.count.counted.time;
    const auto touches = static_cast<double>(sequel.count.touches);
    if (touches == 0) {
        return expected < 3;
    }
    const bool has_few_samples = sequel.count.counted.samples < slack_samples;
    return has_few_samples ? touches <= most_faster * touches_a_time * slack_samples * millisecond + 1
                           : touches >= expected / most_slower - 1 && touches <= expected * most_faster + 1;
}

/// The counts of one behaviour's markers, pooled. While a marker is counted, the chance in the samples cancels out:
/// the time that gives the pace is the time that the pace is multiplied by.
class PooledCounts {
public:
    void add(const TimedRoutine& timed) {
        constexpr double least_doubt = 0.1;
        all_time_ += timed.own.time;
        const Routine& routine = timed.routine();
        if (timed.thread != 0 || !routine.marker) {
            return;
        }
        const ProbeRecord::Sequel& sequel = timed.record->sequels[timed.number];
        if (sequel.count.wall_time == 0 || !is_plausible(sequel, routine)) {
            return;
        }
        const Marker& marker = *routine.marker;
        const double weight = 1 / std::pow(std::max(marker.doubt, least_doubt), 2);
        const double rows = weight * static_cast<double>(sequel.count.touches) * marker.rows_a_touch;
        rows_ += rows;
        time_ += weight * sequel.count.counted.time;
        wall_time_ += weight * static_cast<double>(sequel.count.wall_time);
        // The count starts and ends somewhere within a pass.
        squared_errors_ += std::pow(rows * marker.doubt / 2, 2) + std::pow(weight * marker.rows_a_touch, 2) / 6;
        squared_errors_ += marker.is_by_chance ? rows * weight * marker.rows_a_touch : 0;
        touches_ += weight * static_cast<double>(sequel.count.touches);
        counted_.time += sequel.count.counted.time;
        counted_.samples += sequel.count.counted.samples;
    }

    bool is_empty() const { return rows_ == 0 || time_ == 0; }
    double pace() const { return rows_ / time_; }
    /// Of the pace as that of other time than the counted.
    double doubt_elsewhere() const {
        // The machine's speed may have been another.
        constexpr double change_of_speed = 0.12;
        return std::sqrt(squared_errors_ / (rows_ * rows_) + 1 / counted_.samples + std::pow(disturbance(), 2) +
                         std::pow(change_of_speed, 2));
    }

    /// The mean over all the behaviour's time, counted or not, with what `other` evidence says.
    NativePace with(const PaceEvidence& other) const {
        constexpr double least_doubt = 0.01;
        // The other evidence is now and then wildly off, as the mix of a few uneven turns is.
        constexpr double doubt_against_a_count = 0.5;
        if (is_empty()) {
            return {other.value(), other.doubt()};
        }
        PaceEvidence counted;
        counted.add(pace(), std::max(std::sqrt(squared_errors_) / rows_, least_doubt));
        counted.add(other.value(), other.doubt() + disturbance() + doubt_against_a_count);
        PaceEvidence uncounted = other;
        uncounted.add(pace(), doubt_elsewhere());
        const double share = all_time_ > counted_.time ? counted_.time / all_time_ : 1;
        const double value = share * counted.value() + (1 - share) * uncounted.value();
        return {value,
                (share * counted.value() * counted.doubt() + (1 - share) * uncounted.value() * uncounted.doubt()) /
                    value,
                ratio(rows_, wall_time_)};
    }

private:
    /// The samples miss some time around each touch, or count some of its cost.
    double disturbance() const {
        constexpr double time_in_doubt = 1.5 * microsecond;
        return time_in_doubt * touches_ / time_;
    }

    double rows_ = 0;
    double touches_ = 0;
    double time_ = 0;
    double wall_time_ = 0;
    double squared_errors_ = 0;
    SampledTime counted_;
    double all_time_ = 0;
};

/// Two routines that took turns in a probe are taken to have gone on in that mix after it.
void add_mix(PaceEvidence& evidence, const TimedRoutine& timed, double main_pace) {
    constexpr double doubt_of_a_turn = 0.7;
    const Routine& main = timed.record->lead_routines().front();
    const Routine& own = timed.routine();
    const SampledTime& main_time = timed.record->sequels.front().all;
    const SampledTime& own_time = timed.record->sequels[timed.number].all;
    const auto turns = static_cast<double>(std::min(main.stretches, own.stretches));
    if (turns >= 2 && main_time.time > 0 && own_time.time > 0) {
        evidence.add(main_pace * ratio(own.rows, main.rows) * main_time.time / own_time.time,
                     std::sqrt(std::pow(doubt_of_a_turn, 2) / turns + 1 / own_time.samples + 1 / main_time.samples));
    }
}

} // namespace

std::vector<NativePace> native_paces(const std::vector<TimedRoutine>& routines) {
    constexpr double doubt_of_a_guess = 0.5;
    constexpr double doubt_of_same_code = 0.4;
    std::vector<const Routine*> founders(1);
    std::vector<PooledCounts> counts(1);
    std::vector<std::vector<double>> guesses(1);
    for (const TimedRoutine& timed : routines) {
        if (timed.behaviour == founders.size()) {
            founders.push_back(&timed.routine());
            counts.emplace_back();
            guesses.emplace_back();
        }
        guesses[timed.behaviour].push_back(guessed_pace(timed.routine()));
        counts[timed.behaviour].add(timed);
    }
    std::vector<PaceEvidence> evidence(founders.size());
    for (std::size_t behaviour = 1; behaviour < founders.size(); ++behaviour) {
        const double guess = median(guesses[behaviour]);
        evidence[behaviour].add(guess, doubt_of_a_guess);
        PaceEvidence of_same_code;
        for (std::size_t other = 1; other < founders.size(); ++other) {
            if (other != behaviour && !counts[other].is_empty() &&
                founders[other]->shares_code_with(*founders[behaviour])) {
                of_same_code.add(counts[other].pace() * guess / median(guesses[other]),
                                 counts[other].doubt_elsewhere());
            }
        }
        if (std::isfinite(of_same_code.doubt())) {
            evidence[behaviour].add(of_same_code.value(), std::hypot(of_same_code.doubt(), doubt_of_same_code));
        }
    }
    const auto paces = [&] {
        std::vector<NativePace> all(founders.size());
        for (std::size_t behaviour = 1; behaviour < all.size(); ++behaviour) {
            all[behaviour] = counts[behaviour].with(evidence[behaviour]);
        }
        return all;
    };
    const std::vector<NativePace> before_mixes = paces();
    for (std::size_t index = 0; index < routines.size(); ++index) {
        const TimedRoutine& timed = routines[index];
        if (timed.thread == 0 && timed.number > 0) {
            add_mix(evidence[timed.behaviour], timed, before_mixes[routines[index - timed.number].behaviour].value);
        }
    }
    return paces();
}

} // namespace memsample
