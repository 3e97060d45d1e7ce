#include "agreement/voter.hpp"

#include <algorithm>

namespace memsample::agreement {
namespace {

using agent::AgreementEvent;

/// A machine's speed drifts, so a rank must differ more from its own past than from another rank.
constexpr float alike_over_time = 0.33F;

} // namespace

void Voter::compare_with_past(Ballot& ballot) const {
    for (std::size_t place = 0; place < remembered_choices; ++place) {
        const Memory& memory = memories_[place];
        const bool is_like =
            memory.has_window && memory.step_kind == step_kind_ && distance(conduct_, memory.conduct) < alike_over_time;
        ballot.unlike_choice[place] = is_like ? 0 : 1;
    }
    ballot.restless = distance(conduct_, settled_conduct_) < alike_over_time ? 0 : 1;
}

void Voter::fill_in(Ballot& ballot, const agent::WorkQuery& work, const StepCounter& counter, std::uint64_t time) {
    // With fewer, a part of an iteration would tilt the summary.
    constexpr std::uint64_t fewest_iterations = 3;
    using Answer = agent::WorkQuery::Answer;
    ballot = {.ranks = 1,
              .want_repeats = counter.has_rare_collectives() ? 1U : 0U,
              .is_trace = work.is_trace,
              .collectives_an_iteration = counter.collectives_an_iteration()};
    const float seconds = static_cast<float>(time - settled_at_ + 1) / 1e9F;
    for (const agent::StepKind kind : agent::step_kinds) {
        const std::uint64_t steps = counter.steps()[kind];
        const std::uint64_t recent = steps - settled_steps_[kind];
        ballot.progress[kind] = {steps, steps, recent, static_cast<float>(recent) / seconds};
    }
    is_ready_ = false;
    if (work.answer == Answer::no_recorder) {
        // Its windows may never have been written, so another rank should take its place.
        std::ranges::transform(memories_, ballot.unlike_choice.begin(),
                               [](const Memory& memory) { return memory.was_kept_here ? 1U : 0U; });
        return;
    }
    totals_ = work.answer == Answer::given ? work.totals : totals_;
    const agent::Work recent = totals_[step_kind_].since(settled_totals_[step_kind_]);
    const std::uint64_t iteration = step_kind_ == agent::StepKind::collectives ? ballot.collectives_an_iteration : 1;
    if (recent.steps < fewest_iterations * iteration) {
        ballot.unready = 1;
        return;
    }
    is_ready_ = true;
    conduct_ = Conduct::per_step(recent);
    ballot.samples = recent.samples;
    ballot.samples_a_step = static_cast<float>(recent.samples) / static_cast<float>(recent.steps);
    ballot.clusters.add_rank(rank_, conduct_);
    compare_with_past(ballot);
}

agent::RankRole Voter::role_in(const Verdict& verdict) const {
    // Of a larger cluster of outliers, the typical rank is enough.
    constexpr std::uint32_t most_outliers_kept = 16;
    agent::RankRole role{verdict.choice, rank_, rank_, 1, true, false, verdict.step_kind, verdict.steps_an_iteration};
    if (!is_ready_) {
        return role;
    }
    const Verdict::Group* nearest = nullptr;
    float gap = 2;
    for (const Verdict::Group& group : std::span(verdict.groups).first(verdict.group_count)) {
        const float apart = group.typical_rank == rank_ ? -1 : plain_distance(conduct_, group.middle);
        if (apart < gap) {
            nearest = &group;
            gap = apart;
        }
    }
    // Clusters are joined when there are too many, so a rank can be far from all that are left.
    if (nearest == nullptr || (gap >= 0 && distance(conduct_, nearest->middle) >= 1.25F * alike)) {
        role.is_outlier = true;
        return role;
    }
    role.cluster_size = nearest->size;
    role.is_outlier = nearest->is_outlier;
    role.leader = nearest->is_outlier && nearest->size <= most_outliers_kept ? rank_ : nearest->typical_rank;
    role.keeps_window = role.leader == rank_;
    return role;
}

std::optional<AgreementEvent> Voter::accept(const Verdict& verdict, const agent::Steps& steps, std::uint64_t time) {
    step_kind_ = verdict.step_kind;
    next_ballot_at_ = time + verdict.pause;
    if (!verdict.is_settled) {
        return std::nullopt;
    }
    if (is_ready_) {
        settled_totals_ = totals_;
        settled_conduct_ = conduct_;
    }
    settled_steps_ = steps;
    settled_at_ = time;
    if (verdict.is_new) {
        role_ = role_in(verdict);
        memories_[verdict.choice % remembered_choices] = {conduct_, step_kind_, false, is_ready_ && role_.keeps_window};
        stage_ = Stage::awaiting_window;
        last_step_ = steps[step_kind_];
        last_step_at_ = time;
        // A rank that learns of the window too late takes the next steps, and its file says which.
        warm_up_step_ = std::max(verdict.first_step, last_step_ + 1);
        start_step_ = std::max(verdict.first_step + verdict.warm_up_steps,
                               warm_up_step_ + (verdict.first_step == 0 ? verdict.warm_up_steps : 0));
        end_step_ = start_step_ + verdict.window_steps;
        step_time_ = verdict.step_time;
    }
    return AgreementEvent{AgreementEvent::Kind::settled, {.choice = verdict.choice}};
}

/// The job may have gone on to a phase that has no steps of this kind.
bool Voter::has_stalled(std::uint64_t step, std::uint64_t time) {
    constexpr std::uint64_t second = 1'000'000'000;
    if (step != last_step_) {
        last_step_ = step;
        last_step_at_ = time;
    }
    // A traced step takes many times as long, and all ranks wait for it.
    const std::uint64_t patience = (stage_ == Stage::awaiting_window ? 1 : 10) * (second + 50 * step_time_);
    return time - last_step_at_ > patience;
}

std::optional<AgreementEvent> Voter::next_event(const agent::Steps& steps, std::uint64_t time) {
    const std::uint64_t step = steps[role_.step_kind];
    if (stage_ == Stage::idle || has_stalled(step, time)) {
        return end_window(steps);
    }
    if (stage_ == Stage::awaiting_window && step >= warm_up_step_) {
        stage_ = Stage::warming_up;
        return AgreementEvent{AgreementEvent::Kind::warm_up, role_, step};
    }
    if (stage_ == Stage::warming_up && step >= start_step_) {
        stage_ = Stage::in_window;
        return AgreementEvent{AgreementEvent::Kind::window_starts, role_, step};
    }
    if (stage_ == Stage::in_window && step >= end_step_) {
        memories_[role_.choice % remembered_choices].has_window = true;
        // The window's steps were slow, and would spoil the pace.
        settled_steps_ = steps;
        settled_at_ = time;
        return end_window(steps);
    }
    return std::nullopt;
}

std::optional<AgreementEvent> Voter::end_window(const agent::Steps& steps) {
    const bool has_begun = stage_ >= Stage::warming_up;
    stage_ = Stage::idle;
    if (!has_begun) {
        return std::nullopt;
    }
    return AgreementEvent{AgreementEvent::Kind::window_ends, role_, steps[role_.step_kind]};
}

} // namespace memsample::agreement
