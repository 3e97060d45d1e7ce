#include "doctor/known_kernel.hpp"
#include "doctor/self_test.hpp"
#include "model/outcome.hpp"
#include "support/session_builder.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {
namespace {

using testing::ElementsAre;

/// What a PMU and the timer should say of the self-test's kernel. Each test breaks one thing.
class SelfTestOfHardware : public testing::Test {
protected:
    SelfTestOfHardware() {
        builder.writer().add(Stream{.id = 1, .source = Source::pebs, .unit = Unit::accesses, .min_latency = 30});
        builder.writer().add(Stream{.id = 2, .source = Source::pebs, .unit = Unit::accesses});
        builder.writer().add(Stream{.id = 3, .source = Source::timer, .unit = Unit::time});
    }

    std::vector<std::string> failed_checks() {
        for (int turn = 0; turn < 100; ++turn) {
            for (const SessionBuilder::Access& access : {chase, count, scatter, tick}) {
                if (access.weight != 0) {
                    builder.sample(access);
                }
            }
        }
        std::vector<std::string> failed;
        for (const SelfCheck& check : check_recording(*builder.finish())) {
            if (!check.passed) {
                failed.push_back(check.name);
            }
        }
        return failed;
    }

    SessionBuilder builder;
    Id load = builder.site({}, AccessKind::load);
    Id store = builder.site({}, AccessKind::store);
    SessionBuilder::Access chase{.site = load,
                                 .address = KnownKernel::chased.begin,
                                 .weight = 2001,
                                 .latency = 300,
                                 .outcome = Outcome{Level::local_ram}.pack()};
    SessionBuilder::Access count{.site = store,
                                 .address = KnownKernel::counter.begin,
                                 .weight = 200'001,
                                 .stream = 2,
                                 .latency = 5,
                                 .outcome = Outcome{Level::l1}.pack()};
    SessionBuilder::Access scatter{.site = store,
                                   .address = KnownKernel::scattered.begin,
                                   .weight = 2001,
                                   .stream = 2,
                                   .latency = 5,
                                   .outcome = Outcome{Level::l1, true}.pack()};
    SessionBuilder::Access tick{.site = load, .address = KnownKernel::chased.begin, .stream = 3};
};

TEST_F(SelfTestOfHardware, RightSamplesPass) {
    EXPECT_THAT(failed_checks(), testing::IsEmpty());
}

TEST_F(SelfTestOfHardware, StoresThatAreTakenForLoadsFailKindsAndRanking) {
    count.site = load;
    EXPECT_THAT(failed_checks(), ElementsAre("kinds", "ranking"));
}

TEST_F(SelfTestOfHardware, ASilentStoreEventFailsKinds) {
    count.weight = scatter.weight = 0;
    EXPECT_THAT(failed_checks(), ElementsAre("kinds"));
}

TEST_F(SelfTestOfHardware, AChaseThatSeemsToHitL1FailsLevels) {
    chase.outcome = Outcome{Level::l1}.pack();
    EXPECT_THAT(failed_checks(), ElementsAre("levels"));
}

TEST_F(SelfTestOfHardware, ASilentTimerFailsRanking) {
    tick.weight = 0;
    EXPECT_THAT(failed_checks(), ElementsAre("ranking"));
}

TEST_F(SelfTestOfHardware, StrayAddressesFail) {
    scatter.address = 0x1000;
    EXPECT_THAT(failed_checks(), ElementsAre("addresses"));
}

TEST(SelfTestCost, ItsIntervalCoversTheTruthOnAMachineThatStalls) {
    constexpr double truth = 0.03;
    constexpr int trials = 1000;
    std::mt19937_64 random(1);
    const auto stretch = [&] { return std::lognormal_distribution(0.0, 0.05)(random) * (random() % 10 == 0 ? 4 : 1); };
    int covered = 0;
    for (int trial = 0; trial < trials; ++trial) {
        std::vector<double> ratios(151);
        std::ranges::generate(ratios, [&] { return (1 + truth) * stretch() / stretch(); });
        const SamplingCost cost = cost_from_ratios(ratios);
        covered += cost.low <= truth && truth <= cost.high ? 1 : 0;
    }
    EXPECT_NEAR(covered, 0.96 * trials, 0.02 * trials);
}

TEST(SelfTestCost, OnlyACostSurelyAboveTwiceTheBudgetFails) {
    EXPECT_TRUE(check_cost({0.08, 0.05, 0.11}, 0.03).passed);
    EXPECT_FALSE(check_cost({0.08, 0.07, 0.09}, 0.03).passed);
}

} // namespace
} // namespace memsample::test
