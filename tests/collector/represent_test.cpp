#include "analysis/phases/phases.hpp"
#include "analysis/reuse/reuse_curve.hpp"
#include "represent/sample_thinner.hpp"
#include "represent/window_weights.hpp"
#include "scan/scan.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

class ProbeOfASolver : public testing::Test {
protected:
    static constexpr std::uint64_t iteration_rows = 60'000;
    static constexpr std::uint64_t iterations = 12;

    /// Each iteration is a chunk. Those from `first_quick` on run at full speed.
    void trace(std::uint64_t first_quick) {
        add_trace_stream(builder, Reduction::representative);
        for (std::uint64_t elapsed = 0, iteration = 0; iteration < iterations; ++iteration) {
            std::mt19937_64 random(1);
            Accesses own;
            for (std::uint64_t index = 0; index < iteration_rows / 2; ++index) {
                own.push_back({sites[0], 0x10'0000 + 8 * index});
                own.push_back({sites[1], 0x90'0000 + random() % 0x4'0000 / 8 * 8});
            }
            const std::uint64_t step = iteration >= first_quick ? 10 : 30;
            probe.add(encode_trace(own, elapsed, step));
            elapsed += step * iteration_rows;
            accesses.insert(accesses.end(), own.begin(), own.end());
        }
    }

    SessionBuilder builder;
    std::array<Id, 2> sites{builder.site({{"scan", "a.c", 1}}), builder.site({{"look_up", "a.c", 2}})};
    SiteAccesses site_accesses{sites.back() + 1, SiteAccess{8}};
    ThreadProbe probe;
    Accesses accesses;
};

TEST_F(ProbeOfASolver, FindsThePeriodAndKeepsOnlyQuickIterations) {
    trace(9);
    const Iterations found = probe.iterations();
    EXPECT_EQ(found.usual_rows, iteration_rows);
    EXPECT_EQ(found.count(), iterations - 1);
    EXPECT_EQ(probe.marker(found, site_accesses).touches, 1);
    const std::vector<CutWindow> windows = probe.cut(found, 3, false, 1, site_accesses);
    ASSERT_EQ(windows.size(), 2);
    for (const CutWindow& window : windows) {
        EXPECT_GE(window.row.start, SessionBuilder::start + 9 * iteration_rows * 30);
        EXPECT_EQ(window.row.rows, iteration_rows);
        EXPECT_EQ(window.row.iterations, 1);
    }
}

TEST_F(ProbeOfASolver, WindowsKnowTheirPastAndStandForTheRest) {
    trace(0);
    for (const Iterations& found : {probe.iterations(), Iterations()}) {
        SessionBuilder session;
        add_trace_stream(session, Reduction::representative);
        session.site({{"scan", "a.c", 1}});
        session.site({{"look_up", "a.c", 2}});
        ProbeRecord record{
            .threads = {{probe.rows()}}, .busy_time = probe.busy_time(), .native_time = 5 * probe.busy_time()};
        for (const CutWindow& window : probe.cut(found, 3, false, 1, site_accesses)) {
            std::ranges::for_each(window.chunks, [&](const Chunk& chunk) { session.writer().add(chunk); });
            record.threads[0].windows.push_back(window.row);
        }
        std::uint64_t stand_for = 0;
        for (const DetailWindow& window : weigh_windows(record, 0, 0)) {
            session.writer().add(window);
            stand_for += window.stands_for;
        }
        // With no count of iterations, native code is taken to be twice as fast.
        EXPECT_NEAR(ratio(stand_for, probe.rows()), 11, 0.001);
        const auto profile = session.finish();
        double weight = 0;
        for_each_batch(*profile, {}, fittest_streams(*profile, {}), {{Field::weight}}, {}, [&](const Batch& batch) {
            weight = std::accumulate(batch[Field::weight].begin(), batch[Field::weight].end(), weight);
        });
        EXPECT_NEAR(ratio(weight, stand_for), 1, 0.001);
        const ReuseCurve curve = reuse_curve(*profile, {}, {});
        const std::vector<double> truth = simulate_lru(accesses);
        for (std::size_t size = 0; size < truth.size(); ++size) {
            EXPECT_NEAR(curve.points.at(2 * size).miss_ratio.value, truth[size], 0.03) << size;
        }
        EXPECT_EQ(curve.points.back().miss_ratio.value, 0);
    }
}

TEST(IterationFinder, FindsNoPeriodInRandomAccesses) {
    std::mt19937_64 random(1);
    Accesses accesses(400'000);
    std::ranges::generate(accesses, [&] { return TracedAccess{static_cast<Id>(random() % 4), random() % 4000}; });
    IterationFinder finder;
    finder.add(encode_trace(accesses));
    EXPECT_EQ(finder.find().count(), 0);
}

TEST(SampleThinner, KeepsQuickIterationsOfEachPhaseAndAllTheWeight) {
    constexpr std::uint64_t gap = 100 * microsecond;
    SessionBuilder builder;
    const std::array sites{builder.site({{"first", "a.c", 1}}), builder.site({{"second", "a.c", 2}}),
                           builder.site({{"late", "a.c", 3}})};
    SampleThinner thinner(builder.writer(), true, [](const Slice&) {});
    std::uint64_t time = SessionBuilder::start;
    const auto perform = [&](Id site, std::uint64_t samples) {
        for (; samples > 0; --samples, time += gap) {
            Sample sample;
            sample[Field::stream] = sample[Field::thread] = 1;
            sample[Field::time] = time;
            sample[Field::site] = site;
            sample[Field::weight] = gap;
            thinner.add(sample, {.tid = 100, .is_time = true, .code = std::uint64_t{site} << 12});
        }
    };
    Range slowed;
    for (int iteration = 0; iteration < 1500; ++iteration) {
        slowed.begin = iteration == 40 ? time : slowed.begin;
        perform(sites[0], iteration >= 40 && iteration < 50 ? 90 : 60);
        perform(sites[1], 40);
        slowed.end = iteration == 49 ? time : slowed.end;
    }
    const std::uint64_t late_start = time;
    perform(sites[2], 50'000);
    EXPECT_EQ(thinner.finish().behaviours, 2);

    const auto profile = builder.finish();
    EXPECT_LT(profile->session().sample_count(), 20'000);
    std::map<std::uint64_t, double> weights;
    for_each_batch(*profile, {}, {{1}}, {{Field::site, Field::weight}}, {}, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            weights[batch[Field::site][row]] += ratio(batch[Field::weight][row], gap);
        }
    });
    EXPECT_EQ(weights[sites[0]] + weights[sites[1]] + weights[sites[2]], 200'300);
    EXPECT_NEAR(weights[sites[0]], 90'300, 3000);
    EXPECT_NEAR(weights[sites[2]], 50'000, 100);
    std::size_t late_windows = 0;
    for (const DetailWindow& window : profile->tables().windows) {
        late_windows += window.end > late_start ? 1 : 0;
        EXPECT_TRUE(window.end < slowed.begin + 5 * millisecond || window.start > slowed.end - 5 * millisecond);
    }
    EXPECT_EQ(late_windows, 3);
    EXPECT_NEAR(phases_of(*profile, {}).period.value_or(0), 100 * gap, 5 * gap);
}

} // namespace
} // namespace memsample::test
