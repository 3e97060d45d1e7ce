#include "represent/choice_ledger.hpp"
#include "support/simulated_job.hpp"

#include <gmock/gmock.h>

#include <set>

namespace memsample::test {
namespace {

using agent::StepKind;
using Mix = SimulatedJob::Mix;

std::set<std::uint32_t> keepers_of(const SimulatedJob& job, std::uint32_t ranks, std::size_t window) {
    std::set<std::uint32_t> keepers;
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        if (job.windows_of(rank).at(window).role.keeps_window) {
            keepers.insert(rank);
        }
    }
    return keepers;
}

TEST(Agreement, AThousandRanksKeepOneOfEachKindAndTheOutliers) {
    constexpr std::uint32_t ranks = 1000;
    SimulatedJob job(ranks, [](std::uint32_t rank, std::uint64_t) -> Mix {
        if (rank == 333) {
            return {{1, 60}, {2, 20}};
        }
        if (rank == 777) {
            return {{9, 30}, {2, 10}};
        }
        return rank % 4 == 0 ? Mix{{5, 40}} : Mix{{1, 30}, {2, 10}};
    });
    job.run(60);
    const SimulatedJob::Window first = job.windows_of(0).at(0);
    EXPECT_GT(first.end_step, first.start_step);
    const std::set<std::uint32_t> keepers = keepers_of(job, ranks, 0);
    EXPECT_THAT(keepers, testing::IsSupersetOf({333U, 777U}));
    EXPECT_LE(keepers.size(), 10U);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        const SimulatedJob::Window& window = job.windows_of(rank).at(0);
        EXPECT_EQ(window.start_step, first.start_step);
        EXPECT_EQ(window.end_step, first.end_step);
        EXPECT_TRUE(keepers.contains(window.role.leader));
        EXPECT_EQ(window.role.leader % 4 == 0, rank % 4 == 0) << rank;
    }
    EXPECT_TRUE(job.windows_of(333).front().role.is_outlier);
}

TEST(Agreement, WithMoreKindsThanClustersNoRankFollowsAnUnlikeOne) {
    constexpr std::uint32_t ranks = 40;
    SimulatedJob job(ranks, [](std::uint32_t rank, std::uint64_t) { return Mix{{rank, 40}}; });
    job.run(40);
    EXPECT_EQ(keepers_of(job, ranks, 0).size(), ranks);
}

TEST(Agreement, ANewPhaseGetsAWindowAndAnOldOneHasItsOwnAgain) {
    SimulatedJob job(8, [](std::uint32_t, std::uint64_t iteration) { return Mix{{iteration / 100 % 2, 40}}; });
    job.run(290);
    ASSERT_EQ(job.windows_of(5).size(), 2U);
    EXPECT_LT(job.windows_of(5)[0].end_step, 100U);
    EXPECT_THAT(job.windows_of(5)[1].start_step, testing::AllOf(testing::Gt(100U), testing::Lt(190U)));
    std::uint32_t last_choice = 0;
    for (const SimulatedJob::Round& round : job.rounds()) {
        last_choice = round.choice != 0 ? round.choice : last_choice;
    }
    EXPECT_EQ(last_choice, 1U);
}

TEST(Agreement, AnotherRankTakesOverFromOneWhoseRecorderHasDied) {
    SimulatedJob job(8, [](std::uint32_t, std::uint64_t) { return Mix{{3, 40}}; });
    job.run(30);
    const std::uint32_t leader = job.windows_of(0).at(0).role.leader;
    job.kill_recorder(leader);
    job.run(60);
    const std::uint32_t other = (leader + 1) % 8;
    ASSERT_EQ(job.windows_of(other).size(), 2U);
    EXPECT_NE(job.windows_of(other).back().role.leader, leader);
}

TEST(StepCounter, RanksWithDifferentNeighboursCountTheSameIterations) {
    agreement::StepCounter inner;
    agreement::StepCounter edge;
    for (int iteration = 0; iteration < 50; ++iteration) {
        for (const std::uint64_t key : {11, 12, 21, 22}) {
            inner.count(key, false);
        }
        for (const std::uint64_t key : {12, 22}) {
            edge.count(key, false);
        }
    }
    EXPECT_EQ(inner.steps()[StepKind::repeats], 49U);
    EXPECT_EQ(edge.steps()[StepKind::repeats], 49U);
    EXPECT_TRUE(inner.has_rare_collectives());
}

TEST(StepCounter, AnIterationMayHaveSeveralCollectives) {
    agreement::StepCounter counter;
    counter.count(99, true);
    for (int iteration = 0; iteration < 10; ++iteration) {
        counter.count(1, false);
        for (const std::uint64_t key : {2, 3, 4}) {
            counter.count(key, true);
        }
    }
    EXPECT_EQ(counter.steps()[StepKind::collectives], 31U);
    EXPECT_EQ(counter.collectives_an_iteration(), 3U);
    EXPECT_FALSE(counter.has_rare_collectives());
}

WorkMeter::Period period_in(std::size_t bucket, std::uint64_t steps, std::uint64_t samples) {
    WorkMeter::Period period{.work = {.samples = samples}};
    period.work.weights.at(bucket) = samples * millisecond;
    period.steps[StepKind::collectives] = steps;
    return period;
}

TEST(ChoiceLedger, AWindowStandsForTheStepsLikeItAndOwnsUpToTheRest) {
    ChoiceLedger ledger;
    ledger.settle(period_in(1, 100, 1000), 1);
    ledger.complete({.choice = 1}, {});
    ledger.add_pieces(1, {{{.id = 1, .rows = 2000}, 1000}});
    ledger.settle(period_in(1, 200, 2000), 1);
    // Other code, for as long as 50 steps.
    ledger.settle(period_in(2, 1, 500), 0);
    // The job ends before this choice's window.
    ledger.settle(period_in(1, 300, 3000), 2);
    const std::vector<DetailWindow> windows = ledger.weigh({});
    ASSERT_EQ(windows.size(), 1U);
    EXPECT_EQ(windows[0].stands_for, 650'000U);
    EXPECT_EQ(windows[0].unlike, 50'000U);
    EXPECT_LT(windows[0].fewest, 600'000U);
    EXPECT_GT(windows[0].most, 700'000U);
}

} // namespace
} // namespace memsample::test
