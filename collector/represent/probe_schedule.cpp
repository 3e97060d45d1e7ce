#include "represent/probe_schedule.hpp"

#include "represent/sample_check.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// Code or data with this share of the time must be in a probe.
constexpr double real_share = 0.015;

/// Whether a probe tells how many accesses the routine makes, beside the others.
bool can_be_weighed(const Routines& routines, std::size_t routine) {
    constexpr std::size_t enough_stretches = 4;
    const Routine& own = routines.all()[routine];
    return own.marker || own.stretches >= enough_stretches || routines.all().size() == 1;
}

/// Whether the probe has met its lines, and gone on for long enough to show a period. `last_period` is in rows, and 0
/// if the last probe found none.
bool has_settled(const ProbeProgress& progress, const ThreadProbe& lead, std::uint64_t last_period) {
    constexpr double few_unseen = 0.002;
    constexpr std::size_t iterations_to_choose_from = 7;
    const bool is_novel = progress.cause == ProbeCause::novelty;
    if (lead.strips().unseen_share_from(lead.rows() * 3 / 4) > few_unseen) {
        return progress.length >= 1500 * millisecond;
    }
    // A shorter probe may show no whole period. It would then be cut into strips, and look like a change.
    if (lead.rows() < 3 * last_period) {
        return false;
    }
    if (progress.length >= (is_novel ? 800 : 400) * millisecond) {
        return true;
    }
    const std::size_t iterations = lead.iterations().count();
    if (iterations > 0) {
        return !is_novel || iterations >= iterations_to_choose_from;
    }
    return lead.rows() >= (is_novel ? 5 : 3) * lead.strips().warm_up_rows();
}

std::uint64_t period_of(const ProbeRecord& record) {
    const std::vector<WindowPlan>& windows = record.threads.front().plan.windows;
    return windows.empty() || windows.front().iterations == 0
               ? 0
               : (windows.front().end - windows.front().begin) / windows.front().iterations;
}

} // namespace

bool ProbeSchedule::is_novel(const NativeSample& sample) const {
    return std::none_of(records_.rbegin(), records_.rend(), [&](const ProbeRecord& record) {
        return !record.is_opening && record.match(sample).fit >= Fit::minor;
    });
}

std::optional<ProbeCause> ProbeSchedule::wants_probe(std::uint64_t elapsed) {
    constexpr std::uint64_t shortest_gap = 8 * millisecond;
    constexpr std::uint64_t time_for_doubts = 8 * second;
    constexpr std::size_t latest_count = 12;
    const std::uint64_t clock = samples_.clock();
    const std::uint64_t last = records_.empty() ? 0 : records_.back().last_clock();
    const std::uint64_t gap = clock - last;
    const std::uint64_t budget = time_for_doubts + (elapsed - std::min(elapsed, spent_)) / 4;
    const bool has_only_opening = records_.size() <= 1;
    if (clock < next_look_ || gap < (has_only_opening ? 1 : std::max(shortest_gap, last / 32)) || spent_ >= budget) {
        return std::nullopt;
    }
    next_look_ = clock + clock / 128;
    allowance_ = budget - spent_;
    const auto novel = [this](const NativeSample& sample) { return is_novel(sample); };
    const std::span<const NativeSample> since = samples_.since(last);
    const bool is_in_new_code = missing_share(since.last(std::min(since.size(), latest_count)), novel) > 0.5;
    if (has_only_opening || is_in_new_code ||
        (gap >= last / 8 && missing_share(recent_samples(samples_), novel) > 2 * real_share)) {
        return ProbeCause::novelty;
    }
    if (gap >= last / 4) {
        const std::size_t third = since.size() / 3;
        // A change just after the last probe shows only against the time before it.
        const std::span<const NativeSample> before = samples_.all().first(samples_.all().size() - since.size());
        shift_ = std::max(shift_between(since.first(third), since.last(third)),
                          shift_between(before.last(std::min(before.size(), since.size())), since));
        is_drifting_ = is_drifting_ || shift_ > harmless_shift_;
        // A program that never settles must leave some time for what is new later on.
        constexpr std::uint64_t kept_back = 3 * second;
        if (is_drifting_ && gap >= 2 * shortest_gap && allowance_ > kept_back) {
            return ProbeCause::drift;
        }
    }
    if (clock >= growth_ * last && gap >= std::min(last_length_ / 16, 3 * shortest_gap)) {
        return ProbeCause::renewal;
    }
    return std::nullopt;
}

/// Whether an earlier probe can weigh the sample's routine, as one that is apart from all that the open probe has.
bool ProbeSchedule::is_known_apart(const NativeSample& sample, std::span<const Routines> own) const {
    return std::any_of(records_.rbegin(), records_.rend(), [&](const ProbeRecord& record) {
        const ProbeRecord::Match found = record.match(sample);
        const Routines& routines = record.threads[found.thread].plan.routines;
        if (record.is_opening || found.fit < Fit::minor || !can_be_weighed(routines, found.routine)) {
            return false;
        }
        const NativeSample at_busiest = routines.all()[found.routine].busiest_as_sample();
        return std::ranges::none_of(own, [&](const Routines& open) {
            return open.match(at_busiest).fit == Fit::full && open.match(sample).fit < Fit::minor;
        });
    });
}

/// The share of the recent time that the open probe should have, and has not.
double ProbeSchedule::share_lacking(std::span<const Routines> own) const {
    return missing_share(recent_samples(samples_), [&](const NativeSample& sample) {
        const bool is_held = std::ranges::any_of(own, [&](const Routines& routines) {
            const Routines::Match found = routines.match(sample);
            return found.fit >= Fit::minor && can_be_weighed(routines, found.routine);
        });
        return !is_held && !is_known_apart(sample, own);
    });
}

bool ProbeSchedule::may_repeat(ProbeCause cause) const {
    return cause != ProbeCause::novelty &&
           share_lacking({&records_.back().threads.front().plan.routines, 1}) <= real_share;
}

bool ProbeSchedule::has_enough(const ProbeProgress& progress, const std::map<Id, ThreadProbe>& threads, Id lead) {
    constexpr std::uint64_t most_rows = 400'000'000;
    constexpr std::uint64_t most_bytes = 128 * mib;
    constexpr std::size_t most_threads_checked = 64;
    if (progress.cause == ProbeCause::opening) {
        return progress.rows >= fewest_rows;
    }
    // Half of the allowance is left for the probes to come.
    const std::uint64_t longest = progress.rows < fewest_rows ? second : std::clamp(allowance_ / 2, second, 8 * second);
    if (progress.rows >= most_rows || progress.bytes >= most_bytes || progress.length >= longest) {
        return progress.rows > 0;
    }
    // The first probe has no samples to be checked against, and in a short run it may be the only one.
    constexpr std::uint64_t fewest_rows_of_first = 32'000'000;
    if (progress.rows < std::max(records_.size() == 1 ? fewest_rows_of_first : fewest_rows, next_check_)) {
        return false;
    }
    // A check reads all of the probe.
    next_check_ = progress.rows + progress.rows / 8;
    if (!has_settled(progress, threads.at(lead), period_of(records_.back()))) {
        return false;
    }
    // What hasn't come back in twice the native time so far may be the end of the set-up. Its return starts a probe.
    constexpr std::uint64_t most_rows_a_nanosecond = 4;
    if (progress.rows >= 2 * most_rows_a_nanosecond * samples_.clock()) {
        return true;
    }
    std::vector<Routines> own{threads.at(lead).routines()};
    for (const auto& [id, thread] : threads) {
        if (id != lead && own.size() < most_threads_checked) {
            own.push_back(thread.routines());
        }
    }
    return share_lacking(own) <= real_share;
}

/// Whether the last probe that had the routine's code found it otherwise.
bool ProbeSchedule::differs_from_earlier(const Routine& routine) const {
    constexpr double most_in_curve = 0.008;
    constexpr double most_in_reach = 0.04;
    for (auto record = records_.rbegin() + 1; record != records_.rend() && !record->is_opening; ++record) {
        bool has_code = false;
        for (const Routine& earlier : record->lead_routines()) {
            if (!earlier.shares_code_with(routine)) {
                continue;
            }
            has_code = true;
            if (earlier.curve_distance_to(routine) <= most_in_curve &&
                std::abs(earlier.reach - routine.reach) <= most_in_reach * routine.reach) {
                return false;
            }
        }
        if (has_code) {
            return true;
        }
    }
    return false;
}

void ProbeSchedule::end_probe(const ProbeProgress& progress) {
    conclude(progress, differs_from_earlier(records_.back().lead_routines().front()));
}

void ProbeSchedule::conclude(const ProbeProgress& progress, bool has_changed) {
    constexpr std::uint64_t most_growth = 8;
    spent_ += progress.length;
    last_length_ = progress.length;
    next_check_ = 0;
    is_drifting_ = has_changed;
    // The mix of the samples also shifts with the machine's load. A probe that finds no change shows by how much.
    if (!is_drifting_ && progress.cause == ProbeCause::drift) {
        harmless_shift_ = std::max(harmless_shift_, 1.5 * shift_);
    }
    const bool is_confirmed =
        !is_drifting_ && (progress.cause == ProbeCause::renewal || progress.cause == ProbeCause::drift);
    growth_ = is_confirmed ? std::min(2 * growth_, most_growth) : 2;
}

} // namespace memsample
