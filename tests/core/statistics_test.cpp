#include "stats/footprint.hpp"
#include "stats/tally.hpp"
#include "stats/used_bytes_map.hpp"
#include "support/units.hpp"

#include <gtest/gtest.h>

#include <random>

namespace memsample::test {
namespace {

TEST(Shares, WilsonsIntervalMatchesTheFormulaWorkedByHand) {
    const Share share = wilson_interval(0.2, 100);
    EXPECT_NEAR(share.low, 0.1334, 1e-4);
    EXPECT_NEAR(share.high, 0.2888, 1e-4);
    EXPECT_NEAR(wilson_interval(1, 10).low, 0.7225, 1e-4);
}

TEST(Shares, IntervalsCoverTheTruthWithUnequalWeights) {
    std::mt19937_64 random(1);
    int covered = 0;
    constexpr int trials = 1000;
    for (int trial = 0; trial < trials; ++trial) {
        WeightSum whole;
        WeightSum part;
        for (int sample = 0; sample < 300; ++sample) {
            const double weight = random() % 4 == 0 ? 20 : 1;
            whole.add(weight);
            part.add(random() % 10 < 3 ? weight : 0);
        }
        const Share share = share_of(part, whole);
        covered += share.low <= 0.3 && 0.3 <= share.high ? 1 : 0;
    }
    EXPECT_NEAR(covered, 0.95 * trials, 0.025 * trials);
}

TEST(Shares, IntervalsOfTheWaitCoverTheTruthWhereAFewSlowLoadsHaveMuchOfIt) {
    constexpr int trials = 2000;
    constexpr double fast_latency = 35;
    std::mt19937_64 random(1);
    for (const auto& [slow_part, slow_latency] :
         {std::pair(0.01, 400.0), std::pair(0.05, 300.0), std::pair(0.5, 300.0)}) {
        const double truth = slow_part * slow_latency / (slow_part * slow_latency + (1 - slow_part) * fast_latency);
        int covered = 0;
        for (int trial = 0; trial < trials; ++trial) {
            WeightSum whole;
            WeightSum slow;
            for (int sample = 0; sample < 600; ++sample) {
                const bool is_slow = std::bernoulli_distribution(slow_part)(random);
                // Latencies and periods both scatter.
                const double wait =
                    (is_slow ? slow_latency : fast_latency) * std::lognormal_distribution(0.0, 0.5)(random);
                whole.add(wait);
                slow.add(is_slow ? wait : 0);
            }
            const Share share = share_of(slow, whole);
            covered += share.low <= truth && truth <= share.high ? 1 : 0;
        }
        EXPECT_GE(covered, 0.93 * trials) << slow_part;
    }
}

TEST(Footprint, UniformSamplesGiveTheSizeWithinAFactorOfTwo) {
    std::mt19937_64 random(1);
    for (const std::uint64_t size : {kib, 100 * kib, 8 * mib, 1024 * mib}) {
        for (const int samples : {500, 5000, 200'000}) {
            Footprint footprint;
            // Two halves far apart, so that the span tells nothing.
            for (int sample = 0; sample < samples; ++sample) {
                footprint.add((random() % 2 << 40) + random() % (size / 2));
            }
            EXPECT_NEAR(std::log2(ratio(footprint.estimate().value_or(0), size)), 0, 1)
                << size << " bytes, " << samples;
        }
    }
}

TEST(Footprint, AStreamThatStallsAtEachNewPageIsNotTakenForASmallOne) {
    std::mt19937_64 random(1);
    Footprint footprint;
    for (int sample = 0; sample < 20'000; ++sample) {
        footprint.add(random() % (64 * mib) & (random() % 10 != 0 ? ~std::uint64_t{4095} : UINT64_MAX));
    }
    EXPECT_GT(footprint.estimate(), 48 * mib);
}

TEST(Footprint, AFewSamplesGiveNoEstimate) {
    Footprint footprint;
    for (std::uint64_t sample = 0; sample < 5; ++sample) {
        footprint.add(sample * 8);
    }
    EXPECT_FALSE(footprint.estimate());
}

/// The tables for the coarser granules are filled late, and must come out as if they had been filled all along.
TEST(Footprint, CountsEveryPageWhateverItsLinesFill) {
    for (const std::uint64_t pages : {20, 1000, 2047}) {
        Footprint footprint;
        // No line repeats, so only the pages can tell the size.
        for (std::uint64_t line = 0; line < 4; ++line) {
            for (std::uint64_t page = 0; page < pages; ++page) {
                footprint.add(mib + 2 * page * 4 * kib + line * line_bytes);
            }
        }
        EXPECT_EQ(footprint.estimate(), pages * 4 * kib);
    }
}

TEST(Footprint, PartsMergeToWhatTheWholeWouldGive) {
    std::mt19937_64 random(1);
    for (const std::uint64_t bytes : {8 * kib, mib, 300 * mib}) {
        Footprint whole;
        std::array<UsedBytesMap, 3> parts{UsedBytesMap(traits_of(Source::trace)),
                                          UsedBytesMap(traits_of(Source::trace)),
                                          UsedBytesMap(traits_of(Source::trace))};
        for (int count = 0; count < 300'000; ++count) {
            const std::uint64_t address = mib + random() % (count % 2 == 0 ? bytes : kib);
            whole.add(address);
            parts.at(random() % 8 % 3).add(7, 1, address, 1);
        }
        parts[0].merge(parts[2]);
        parts[0].merge(parts[1]);
        const UsedBytes& merged = parts[0].settle().at(7);
        EXPECT_EQ(merged.size(0, traits_of(Source::trace)).bytes, whole.estimate());
        EXPECT_EQ(merged.span(), whole.span());
        EXPECT_NEAR(ratio(whole.estimate().value_or(0), bytes), 1, 0.1);
    }
}

} // namespace
} // namespace memsample::test
