#include "analysis/overhead.hpp"
#include "analysis/reuse/reuse_curve.hpp"
#include "analysis/reuse/reuse_estimate.hpp"
#include "support/session_builder.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>

namespace memsample::test {
namespace {

Share miss_ratio_at(const ReuseCurve& curve, std::uint64_t size) {
    return std::ranges::find(curve.points, size, &CurvePoint::cache_bytes)->miss_ratio;
}

TEST(ReuseEstimate, AUniformGatherMissesInProportionToWhatDoesNotFit) {
    for (const std::uint64_t duration : {second / 2, 5 * second, 100 * second}) {
        SessionBuilder builder;
        builder.perform(builder.work("gather", 1 << 30, 64 * mib), duration);
        const ReuseCurve curve = reuse_curve(*builder.finish(), {}, {});
        for (const std::uint64_t size : {mib, 16 * mib, 32 * mib, 128 * mib}) {
            const double truth = std::max(1 - ratio(size, 64 * mib), 0.0);
            EXPECT_NEAR(miss_ratio_at(curve, size).value, truth, 0.06) << size << " after " << duration;
            EXPECT_LE(miss_ratio_at(curve, size).low, truth);
            EXPECT_GE(miss_ratio_at(curve, size).high, truth);
        }
    }
}

TEST(ReuseEstimate, AgreesWithASimulatedCacheWhereItsAssumptionHolds) {
    // A hot table and a cold array within one object, with one access in a hundred sampled.
    constexpr std::uint64_t cache_size = 64 * kib;
    std::mt19937_64 random(1);
    SessionBuilder builder;
    const auto work = builder.work("mixed", 1 << 30, 4 * mib);
    std::list<std::uint64_t> recent;
    std::map<std::uint64_t, std::list<std::uint64_t>::iterator> cached;
    constexpr std::uint64_t accesses = 400'000;
    std::uint64_t misses = 0;
    for (std::uint64_t step = 0; step < accesses; ++step) {
        const std::uint64_t address =
            work.address + (random() % 10 < 7 ? mib + random() % (16 * kib) : random() % work.size);
        if (step % 100 == 0) {
            builder.sample({step * 10 * microsecond, work.site, work.region, address});
        }
        const auto [entry, missed] = cached.try_emplace(address / 64);
        if (!missed) {
            recent.erase(entry->second);
        }
        misses += missed ? 1 : 0;
        entry->second = recent.insert(recent.begin(), address / 64);
        if (recent.size() > cache_size / 64) {
            cached.erase(recent.back());
            recent.pop_back();
        }
    }
    EXPECT_NEAR(miss_ratio_at(reuse_curve(*builder.finish(), {}, {}), cache_size).value, ratio(misses, accesses), 0.04);
}

TEST(ReuseEstimate, EachPhaseHasTheCacheToItself) {
    SessionBuilder builder;
    builder.perform(builder.work("first", 1 << 28, 6 * mib), second);
    builder.perform(builder.work("second", 2 << 28, 6 * mib), second);
    EXPECT_LT(miss_ratio_at(reuse_curve(*builder.finish(), {}, {}), 8 * mib).value, 0.02);
}

TEST(Overhead, RunsArePairedByRoundAndFailuresLeftOut) {
    const std::vector<ModeCost> costs = compare_modes({{"native", 0, 100},
                                                       {"tool", 0, 200},
                                                       {"tool", 1, 8000},
                                                       {"native", 1, 1000},
                                                       {"native", 2, 100},
                                                       {"tool", 2, 1, 139}});
    ASSERT_EQ(costs.size(), 2U);
    EXPECT_EQ(costs[1].failed, 1U);
    EXPECT_DOUBLE_EQ(costs[1].slowdown.value, 4);
    // The logarithms have a standard error of ln 2, and t for one degree of freedom is 12.706205.
    EXPECT_NEAR(std::log2(costs[1].slowdown.high.value_or(0)), 2 + 12.706205, 1e-5);
}

} // namespace
} // namespace memsample::test
