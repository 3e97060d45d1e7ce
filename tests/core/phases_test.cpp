#include "analysis/phases/phase_detector.hpp"
#include "analysis/phases/phase_metrics.hpp"
#include "support/session_builder.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace memsample::test {
namespace {

std::vector<SessionBuilder::Work> three_kinds_of_work(SessionBuilder& builder) {
    return {builder.work("a", 1 << 28, 8 * mib), builder.work("b", 2 << 28, 8 * mib),
            builder.work("c", 3 << 28, 8 * mib)};
}

TEST(Phases, AlternatingPhasesKeepTheirNumbersAndTheirBoundaries) {
    EXPECT_TRUE(rc::check([](std::uint64_t seed) {
        std::mt19937_64 random(seed);
        SessionBuilder builder;
        const auto works = three_kinds_of_work(builder);
        std::vector<std::uint64_t> starts{0};
        for (std::size_t turn = 0; turn < 9; ++turn) {
            const std::uint64_t length = (150 + random() % 300) * millisecond;
            builder.perform(works[turn % 3], length);
            starts.push_back(starts.back() + length);
        }
        const auto profile = builder.finish();
        const Phases& phases = phases_of(*profile, {});
        RC_ASSERT(phases.names == (std::vector<std::string>{"a", "b", "c"}));
        RC_ASSERT(phases.stretches.size() == 9U);
        for (std::size_t turn = 0; turn < 9; ++turn) {
            RC_ASSERT(phases.stretches[turn].phase == turn % 3 + 1);
            RC_ASSERT(std::abs(to_seconds(phases.stretches[turn].time.begin) - to_seconds(starts[turn])) <= 0.02);
        }
    }));
}

TEST(Phases, ASteadyMixIsOnePhaseWithNoPeriod) {
    EXPECT_TRUE(rc::check([](std::uint64_t seed) {
        std::mt19937_64 random(seed);
        SessionBuilder builder;
        std::vector<SessionBuilder::Work> works;
        for (std::uint64_t count = 1 + random() % 30; count > 0; --count) {
            works.push_back(builder.work(fmt::format("f{}", count), count << 28, mib));
        }
        for (std::uint64_t steps = 200 + random() % 2500; steps > 0; --steps) {
            builder.perform(works[random() % works.size()], millisecond);
        }
        const auto profile = builder.finish();
        RC_ASSERT(phases_of(*profile, {}).stretches.size() == 1U);
        RC_ASSERT(!phases_of(*profile, {}).period);
    }));
}

TEST(Phases, ATracedPhaseIsNamedAfterTheProgramAndNotTheAgent) {
    SessionBuilder builder;
    const Id own = builder.site({{"solve", "/src/solve.c", 1}});
    const Id agent = own + 1;
    builder.writer().add(Site{.id = agent, .module = 1, .in_tracer = true});
    for (std::uint64_t step = 0; step < 1000; ++step) {
        builder.sample({.elapsed = step * millisecond, .site = step % 4 == 0 ? own : agent});
    }
    EXPECT_THAT(phases_of(*builder.finish(), {}).names, testing::ElementsAre("solve"));
}

TEST(Phases, ASolversPeriodAndItsIterationsAreFoundAfterASetUp) {
    for (const std::uint64_t period : {30 * millisecond, 100 * millisecond, 1700 * millisecond}) {
        std::mt19937_64 random(1);
        SessionBuilder builder;
        const auto works = three_kinds_of_work(builder);
        builder.perform(builder.work("set_up", 4 << 28, mib), 4 * period);
        for (int iteration = 0; iteration < 30; ++iteration) {
            const std::uint64_t jitter = random() % (period / 25);
            builder.perform(works[0], period / 2 + jitter - period / 50);
            builder.perform(works[1], period * 3 / 10);
            builder.perform(works[2], period / 5);
        }
        const auto profile = builder.finish();
        const Phases& phases = phases_of(*profile, {});
        EXPECT_NEAR(ratio(phases.period.value_or(0), period), 1, 0.02) << period;
        ASSERT_NEAR(static_cast<double>(phases.iteration_starts.size()), 30, 1) << period;
        EXPECT_NEAR(ratio(phases.iteration_starts.front(), period), 4, 0.15) << period;
    }
}

TEST(Phases, ASweepOverOneArrayHasAPeriodToo) {
    SessionBuilder builder;
    const auto sweep = builder.work("sweep", 1 << 28, 64 * mib);
    for (std::uint64_t step = 0; step < 2000; ++step) {
        builder.sample({step * millisecond, sweep.site, sweep.region, sweep.address + step % 100 * (sweep.size / 100)});
    }
    const auto profile = builder.finish();
    EXPECT_EQ(phases_of(*profile, {}).stretches.size(), 1U);
    EXPECT_NEAR(phases_of(*profile, {}).period.value_or(0), 100e6, 2e6);
}

TEST(Phases, TheDetectorAnswersWhileWindowsAreStillComing) {
    PhaseDetector detector;
    for (std::uint64_t window = 0; window < 90; ++window) {
        const std::uint32_t feature = window / 30 % 2;
        detector.add({window, window + 1, {10, {{feature, 10}}, {{0, 10}}}});
        if (window % 30 == 25) {
            EXPECT_EQ(detector.stretches().size(), window / 30 + 1);
            EXPECT_EQ(detector.stretches().back().start, window / 30 * 30);
            EXPECT_EQ(detector.stretches().back().phase, feature + 1);
        }
    }
}

/// The faults in two seconds of one kind of work, given the totals after 0.1 and 2 seconds.
double faults_in_file(std::uint32_t sequence, std::uint64_t early_total, std::uint64_t final_total) {
    SessionBuilder builder;
    builder.writer().add(memsample::Run{.run_id = "1", .start_time = SessionBuilder::start, .sequence = sequence});
    builder.perform(three_kinds_of_work(builder)[0], 2 * second);
    builder.writer().add(Counters{SessionBuilder::start + 100 * millisecond, early_total});
    builder.writer().add(Counters{SessionBuilder::start + 2 * second, final_total});
    return measure_phases(*builder.finish(), {}, {}).phases.at(0).faults.value_or(-1);
}

TEST(Phases, ARotatedFileCountsOnlyItsOwnFaults) {
    EXPECT_NEAR(faults_in_file(1, 5000, 5200), 5200, 100);
    EXPECT_NEAR(faults_in_file(2, 5000, 5200), 200, 2);
}

TEST(Phases, ATotalThatFallsGivesNoNegativeCount) {
    EXPECT_EQ(faults_in_file(2, 5000, 100), 0);
}

TEST(Phases, MetricsAndSelectionFollowThePhase) {
    SessionBuilder builder;
    const auto works = three_kinds_of_work(builder);
    for (const std::size_t kind : {0, 1, 0}) {
        builder.perform(works[kind], second);
    }
    builder.writer().add(Counters{SessionBuilder::start + second, 0, 100, 200});
    builder.writer().add(Counters{SessionBuilder::start + 3 * second, 1000, 300, 300});
    const auto profile = builder.finish();
    const PhaseBreakdown all = measure_phases(*profile, {}, {});
    ASSERT_EQ(all.phases.size(), 2U);
    EXPECT_NEAR(all.phases[1].faults.value_or(0), 500, 15);
    EXPECT_NEAR(ratio(*all.phases[1].instructions, *all.phases[1].cycles), 0.5, 0.05);
    EXPECT_NEAR(ratio(all.phases[0].footprint.value_or(0), 8 * mib), 1, 0.2);
    const PhaseBreakdown first = measure_phases(*profile, with_phase_times({.phase = 1}, *profile, {}), {});
    EXPECT_EQ(first.stretches.size(), 2U);
    EXPECT_EQ(first.total.samples, all.phases[0].tally.samples);
    EXPECT_THROW(measure_phases(*profile, with_phase_times({.phase = 3}, *profile, {}), {}), Error);
}

} // namespace
} // namespace memsample::test
