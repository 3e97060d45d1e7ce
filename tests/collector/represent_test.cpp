#include "analysis/phases/phases.hpp"
#include "represent/sample_thinner.hpp"
#include "represent/thread_probe.hpp"
#include "scan/scan.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

TEST(IterationFinder, FindsNoPeriodInRandomAccesses) {
    std::mt19937_64 random(1);
    Accesses accesses(400'000);
    std::ranges::generate(accesses, [&] { return TracedAccess{static_cast<Id>(random() % 4), random() % 4000}; });
    ThreadProbe probe;
    probe.add({encode_trace(accesses), SiteAccesses(4, {8}), SiteCodes(4)});
    EXPECT_EQ(probe.iterations().count(), 0);
}

TEST(SampleThinner, KeepsQuickIterationsOfEachPhaseAndAllTheWeight) {
    constexpr std::uint64_t gap = 100 * microsecond;
    SessionBuilder builder;
    const std::array sites{builder.site({{"first", "a.c", 1}}), builder.site({{"second", "a.c", 2}}),
                           builder.site({{"late", "a.c", 3}})};
    SampleThinner thinner(builder.writer(), true);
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
