#include "stats/stopping_rule.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace memsample {
namespace {

struct SimulatedTrials {
    double significant = 0;
    double covering = 0;
    double pairs = 0;
};

/// With `has_outliers`, one run in ten is held up by something else.
SimulatedTrials simulate_trials(std::size_t most_pairs, double speedup, double noise, bool has_outliers = false) {
    constexpr int trials = 1000;
    std::mt19937_64 random(1);
    std::normal_distribution<double> error(0, noise);
    const auto time = [&] { return std::exp(error(random)) * (has_outliers && random() % 10 == 0 ? 1.5 : 1); };
    const StoppingRule rule(most_pairs);
    SimulatedTrials all;
    for (int trial = 0; trial < trials; ++trial) {
        std::vector<double> ratios;
        while (!rule.has_decided(ratios)) {
            const double control = time();
            ratios.push_back(speedup * control / time());
        }
        const MeanRatio found = rule.interval(ratios);
        all.significant += is_significant(found) ? 1.0 / trials : 0;
        all.covering += found.low <= speedup && found.high >= speedup ? 1.0 / trials : 0;
        all.pairs += static_cast<double>(ratios.size()) / trials;
    }
    return all;
}

TEST(StoppingRule, FindsADifferenceInAtMostOneOfTwentyThatHaveNone) {
    for (const std::size_t most_pairs : {2, 5, 10, 30}) {
        for (const double noise : {0.01, 0.1}) {
            EXPECT_LE(simulate_trials(most_pairs, 1, noise).significant, 0.05) << most_pairs << " " << noise;
            EXPECT_LE(simulate_trials(most_pairs, 1, noise, true).significant, 0.05) << most_pairs << " " << noise;
        }
    }
}

TEST(StoppingRule, HoldsTheTruthWhereverItStops) {
    for (const double speedup : {0.8, 1.1, 1.5, 4.0}) {
        EXPECT_GE(simulate_trials(10, speedup, 0.05).covering, 0.95) << speedup;
    }
}

TEST(StoppingRule, StopsEarlyAtAClearGainAndAtClearlyNone) {
    const SimulatedTrials gain = simulate_trials(30, 2, 0.03);
    EXPECT_NEAR(gain.significant, 1, 1e-9);
    EXPECT_LT(gain.pairs, 6);
    EXPECT_LT(simulate_trials(30, 1, 0.003).pairs, 6);
    EXPECT_GT(simulate_trials(30, 1, 0.1).pairs, 29);
}

} // namespace
} // namespace memsample
