#include "agreement/chair.hpp"

#include <algorithm>
#include <bit>

namespace memsample::agreement {
namespace {

using agent::StepKind;

constexpr std::uint64_t millisecond = 1'000'000;

/// The ballots are cast at different moments, so even equal counts differ a little.
bool count_alike(const Progress& progress) {
    return progress.most - progress.least <= 2 + progress.recent / 2;
}

StepKind best_step_kind(const Ballot& ballot) {
    const bool has_collectives = ballot.progress[StepKind::collectives].recent > 0;
    const bool repeats_serve = !has_collectives || count_alike(ballot.progress[StepKind::repeats]);
    return 2 * ballot.want_repeats >= ballot.ranks - ballot.finished && repeats_serve ? StepKind::repeats
                                                                                      : StepKind::collectives;
}

bool has_enough_samples(const Ballot& ballot) {
    // So many tell twice the work from noise.
    constexpr std::uint64_t enough = 128;
    // A rank that makes no steps, or whose recorder is stuck, must not keep the others from their windows.
    constexpr std::uint64_t plenty = 16 * enough;
    return ballot.samples >= (ballot.unready == 0 ? enough : plenty);
}

std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

void plan_steps(const Ballot& ballot, const Chair::Moment& moment, Verdict& verdict) {
    // A trace needs only as long as a few samples take, and a window of samples needs some hundreds.
    const float wanted_samples = ballot.is_trace ? 4 : 300;
    const bool by_collectives = verdict.step_kind == StepKind::collectives;
    const Progress& progress = ballot.progress[verdict.step_kind];
    const std::uint64_t iteration = by_collectives ? ballot.collectives_an_iteration : 1;
    verdict.steps_an_iteration = iteration;
    verdict.step_time = static_cast<std::uint64_t>(1e9F / std::max(progress.steps_a_second, 0.001F));
    // An even number of iterations has both halves of a loop that swaps its buffers.
    verdict.window_steps =
        round_up(static_cast<std::uint64_t>(wanted_samples / ballot.samples_a_step) + 1, 2 * iteration);
    verdict.warm_up_steps = ballot.is_trace ? verdict.window_steps / 2 : 0;
    if (by_collectives || count_alike(progress)) {
        // The verdict may move down one level of MPI's tree in each iteration, or take as long as the ballots took.
        const std::uint64_t levels = std::bit_width(ballot.ranks - 1);
        const std::uint64_t lead =
            std::max(levels * iteration, (moment.delay + 20 * millisecond) / (verdict.step_time + 1));
        verdict.first_step = round_up(std::max(progress.most, moment.steps[verdict.step_kind]) + lead + 1, iteration);
    }
}

/// An outlier is as the ranks view has it: in a cluster of at most a tenth of the ranks, beside one twice as large.
void list_groups(const ClusterSet& set, Verdict& verdict) {
    std::uint32_t ranks = 0;
    std::uint32_t largest = 0;
    for (const Cluster& cluster : set.clusters()) {
        ranks += cluster.size;
        largest = std::max(largest, cluster.size);
    }
    for (const Cluster& cluster : set.clusters()) {
        const bool is_outlier = cluster.size <= std::max(ranks / 10, 1U) && largest >= 2 * cluster.size;
        verdict.groups[verdict.group_count++] = {cluster.size, cluster.typical_rank, is_outlier, cluster.middle};
    }
}

} // namespace

void Chair::make_choice(std::uint64_t time, std::uint64_t elapsed, Verdict& verdict) {
    constexpr std::uint64_t growth = 8;
    constexpr std::uint64_t earliest_renewal = 10'000 * millisecond;
    verdict.choice = ++choices_made_;
    verdict.is_new = true;
    choices_[verdict.choice % remembered_choices] = {verdict.choice, time, std::max(growth * time, earliest_renewal)};
    chosen_at_ = elapsed;
}

void Chair::find_choice(const Ballot& ballot, std::uint64_t elapsed, Verdict& verdict) {
    const std::uint64_t time = elapsed - settled_at_;
    Choice* best = nullptr;
    std::uint32_t unlike = UINT32_MAX;
    for (std::size_t place = 0; place < remembered_choices; ++place) {
        if (choices_[place].number != 0 && ballot.unlike_choice[place] < unlike) {
            best = &choices_[place];
            unlike = ballot.unlike_choice[place];
        }
    }
    if (best == nullptr) {
        make_choice(time, elapsed, verdict);
        return;
    }
    // Among thousands of ranks a few always differ, so those must wait until the run is twice as long.
    const std::uint32_t many = std::max((ballot.ranks - ballot.finished) / 4, 2U);
    const std::uint32_t moved = unlike - std::min(unlike, ballot.restless);
    const std::uint64_t wait = moved >= many ? chosen_at_ / 4 : chosen_at_;
    if (moved > 0 && elapsed >= chosen_at_ + wait) {
        make_choice(time, elapsed, verdict);
    } else if (unlike < many && best->time + time >= best->renew_at) {
        best->number = 0;
        make_choice(best->time + time, elapsed, verdict);
    } else if (unlike < many) {
        best->time += time;
        verdict.choice = best->number;
    }
}

void Chair::decide(Ballot& ballot, const Moment& moment, Verdict& verdict) {
    verdict = {.is_last = ballot.finished == ballot.ranks,
               .step_kind = step_kind_,
               .pause = std::clamp(moment.elapsed / 16, 20 * millisecond, 2000 * millisecond)};
    if (verdict.is_last) {
        return;
    }
    if (const StepKind best = best_step_kind(ballot); best != step_kind_) {
        // These ballots are by the other kind of step.
        verdict.step_kind = step_kind_ = best;
        return;
    }
    if (!has_enough_samples(ballot) || ballot.progress[step_kind_].recent == 0) {
        return;
    }
    verdict.is_settled = true;
    find_choice(ballot, moment.elapsed, verdict);
    settled_at_ = moment.elapsed;
    if (verdict.is_new) {
        ballot.clusters.settle();
        list_groups(ballot.clusters, verdict);
        plan_steps(ballot, moment, verdict);
    }
}

} // namespace memsample::agreement
