#include "os/tlbs.hpp"
#include "tracing/burst_company.hpp"
#include "tracing/burst_weights.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

TEST(BurstWeights, TwoBurstsShareTheGapBetweenThemAtTheirOwnPaces) {
    const agent::BurstStart gap{.native_time = 1000};
    const Pace slow{.native = 0.1};
    const Pace quick{.native = 2};
    EXPECT_DOUBLE_EQ(accesses_in_gap(gap, slow, &quick), 50);
    EXPECT_DOUBLE_EQ(accesses_in_gap(gap, quick, &slow), 1000);
    EXPECT_DOUBLE_EQ(accesses_in_gap(gap, quick, nullptr), 2000);
}

TEST(BurstWeights, CodeThatFillsFreshMemoryIsCountedByItsFaults) {
    const Pace fill = pace_of({.paced_accesses = 10'240, .paced_time = 20'000, .paced_faults = 10}, {});
    const Pace other{.native = 1};
    const agent::BurstStart gap{.native_time = 8'000'000, .native_cpu_time = 100'000'000, .native_faults = 40'000};
    EXPECT_DOUBLE_EQ(accesses_in_gap(gap, fill, &other), 1024.0 * 40'000);
    EXPECT_DOUBLE_EQ(accesses_in_gap(gap, fill, &fill), 1024.0 * 20'000);
    EXPECT_DOUBLE_EQ(accesses_in_gap(gap, other, &fill), 4'000'000);
}

TEST(BurstWeights, CountingSlowsCallsMoreThanItDoesAWaitForMemory) {
    const auto slowing = [](std::uint64_t time, BurstCode code) {
        const Pace pace = pace_of({.paced_accesses = 1000, .paced_time = time}, code);
        return pace.native / pace.counted;
    };
    EXPECT_NEAR(slowing(100'000, {}), 1, 0.01);
    EXPECT_GT(slowing(1000, {.returns = 0.05, .sprawl = 0.6}), 2);
}

TEST(BurstCompanies, ThreadsWithDataOfTheirOwnShareTheLastCache) {
    BurstCompany company(4);
    EXPECT_EQ(company.percent_of_own(1, second, {{1, 10}, {1, 11}}), 100U);
    EXPECT_EQ(company.percent_of_own(2, second, {{1, 10}, {1, 11}}), 100U);
    EXPECT_EQ(company.percent_of_own(3, second, {{1, 20}}), 300U);
    EXPECT_EQ(company.percent_of_own(3, 2 * second, {{1, 20}}), 100U);
}

TEST(Tlbs, ComeFromTheLeavesOfIntelOrAmd) {
    using Leaves = std::map<std::pair<std::uint32_t, std::uint32_t>, std::array<std::uint32_t, 4>>;
    const auto sizes = [](Leaves leaves) {
        std::vector<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>> all;
        for (const Tlb& tlb : tlbs_from([&](std::uint32_t leaf, std::uint32_t subleaf) {
                 return leaves[{leaf, subleaf}];
             })) {
            all.emplace_back(tlb.level, tlb.page_bytes / kib, tlb.entries);
        }
        return all;
    };
    // One for instructions, one for loads, and two that are unified.
    EXPECT_THAT(sizes({{{0x18, 0}, {3, 0x0008'0001, 32, 0x22}},
                       {{0x18, 1}, {0, 0x0004'0001, 16, 0x24}},
                       {{0x18, 2}, {0, 0x0008'0003, 128, 0x43}},
                       {{0x18, 3}, {0, 0x0008'0009, 128, 0x43}}}),
                testing::ElementsAre(std::tuple(1, 4, 64), std::tuple(2, 4, 2048), std::tuple(2, 2048, 1024)));
    EXPECT_THAT(sizes({{{0x8000'0005, 0}, {0xff60'ff40, 0xff60'ff40}},
                       {{0x8000'0006, 0}, {0x4080'2040, 0x6080'4040}},
                       {{0x8000'0021, 0}, {1 << 14}}}),
                testing::Contains(std::tuple(2, 4, 4096)));
    EXPECT_THAT(sizes({}), testing::IsEmpty());
}

} // namespace
} // namespace memsample::test
