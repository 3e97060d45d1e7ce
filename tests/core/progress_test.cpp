#include "analysis/address_progress.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace memsample::test {
namespace {

/// Samples of a loop over 4 MiB, of which a quarter have no address. `move` gives the place at the next sample from the
/// one before, both in laps.
template <class Move> Motion sampled_motion(std::mt19937& random, const Move& move) {
    constexpr double period = 250'000;
    Motion motion;
    motion.span = 4 << 20;
    double place = 0;
    while (motion.steps.size() < 40) {
        const double before = place;
        double time = 0;
        while (time == 0 || random() % 4 == 0) {
            place = move(place);
            place -= std::floor(place);
            time += period;
        }
        motion.steps.push_back({(place - before) * static_cast<double>(motion.span), time});
    }
    return motion;
}

TEST(Progress, AWalkInOrderIsSeenEvenIfItLapsBetweenSamples) {
    std::mt19937 random(1);
    for (const double laps : {0.3, 0.45, 0.8, 1.4, -0.6}) {
        std::normal_distribution step(laps, 0.02);
        EXPECT_TRUE(laps_in_order(sampled_motion(random, [&](double place) { return place + step(random); }))) << laps;
    }
}

TEST(Progress, RandomJumpsAreNotTakenForLaps) {
    std::mt19937 random(1);
    std::uniform_real_distribution anywhere;
    for (int trial = 0; trial < 300; ++trial) {
        // The higher the power, the more the accesses crowd at the start.
        const double skew = 1 + trial % 30;
        EXPECT_FALSE(laps_in_order(sampled_motion(random, [&](double) { return std::pow(anywhere(random), skew); })));
    }
}

} // namespace
} // namespace memsample::test
