#include "support/simulated_job.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <ctime>

namespace memsample::test {
namespace {

template <class Action> double cpu_seconds_of(Action action) {
    const auto read = [] {
        timespec time{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return static_cast<double>(time.tv_sec) + to_seconds(time.tv_nsec);
    };
    const double start = read();
    action();
    return read() - start;
}

} // namespace

SimulatedJob::SimulatedJob(std::uint32_t ranks, Program program) : program_(std::move(program)) {
    ranks_.reserve(ranks);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        ranks_.push_back({{rank, 0}, {agent::WorkQuery::Answer::given, true}});
    }
}

double SimulatedJob::seconds_run() const {
    return to_seconds(time_);
}

void SimulatedJob::iterate(Rank& rank, const Mix& mix) {
    for (const auto& [bucket, expected] : mix) {
        const std::uint64_t samples = std::poisson_distribution<std::uint64_t>(expected)(random_);
        for (agent::Work& work : rank.work.totals.values) {
            work.samples += samples;
            work.weights.at(bucket) += samples * 250 * microsecond;
        }
    }
    for (agent::Work& work : rank.work.totals.values) {
        ++work.steps;
    }
    while (const auto event = rank.voter.next_event(counter_.steps(), time_)) {
        if (event->kind == agent::AgreementEvent::Kind::window_starts) {
            rank.windows.push_back({event->role, event->step});
        } else if (event->kind == agent::AgreementEvent::Kind::window_ends && !rank.windows.empty()) {
            rank.windows.back().end_step = event->step;
        }
    }
}

void SimulatedJob::hold_round() {
    Round& round = rounds_.emplace_back();
    // The ranks of one level work at the same time.
    const auto run_level = [&](std::size_t stride, std::size_t end, const std::function<void(std::size_t)>& act) {
        double slowest = 0;
        for (std::size_t rank = 0; rank < end; rank += stride) {
            const double seconds = cpu_seconds_of([&] { act(rank); });
            round.seconds += seconds;
            slowest = std::max(slowest, seconds);
        }
        round.longest_path_seconds += slowest;
    };
    const std::size_t count = ranks_.size();
    std::vector<agreement::Ballot> ballots(count);
    run_level(1, count,
              [&](std::size_t rank) { ranks_[rank].voter.fill_in(ballots[rank], ranks_[rank].work, counter_, time_); });
    agreement::Verdict verdict;
    for (std::size_t reach = 1; reach < count; reach *= 2) {
        run_level(2 * reach, count - reach, [&](std::size_t rank) {
            ballots[rank].add(ballots[rank + reach]);
            // The verdict comes back along the same edge.
            round.messages += 2;
            round.bytes += sizeof(agreement::Ballot) + sizeof verdict;
        });
        round.steps += 2;
    }
    run_level(1, 1, [&](std::size_t) { chair_.decide(ballots.front(), {time_, 0, counter_.steps()}, verdict); });
    run_level(1, count, [&](std::size_t rank) { ranks_[rank].voter.accept(verdict, counter_.steps(), time_); });
    round.is_new_choice = verdict.is_new;
    round.choice = verdict.choice;
    round.clusters = verdict.group_count;
}

void SimulatedJob::run(std::uint64_t iterations) {
    for (; iterations > 0; --iterations) {
        const std::uint64_t iteration = counter_.steps()[agent::StepKind::collectives];
        counter_.count(1, true);
        time_ += 10 * millisecond;
        for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
            iterate(ranks_[rank], program_(rank, iteration));
        }
        if (std::ranges::all_of(ranks_, [&](const Rank& rank) { return rank.voter.is_ballot_due(time_); })) {
            hold_round();
        }
    }
}

} // namespace memsample::test
