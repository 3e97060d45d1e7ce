#include "recorder/schedule.hpp"

#include <gtest/gtest.h>

namespace memsample::test {
namespace {

TEST(Schedule, TheDurationCountsFromTheEndOfTheDelay) {
    Schedule schedule(100, 50, 20);
    schedule.advance(149);
    EXPECT_FALSE(schedule.is_sampling());
    schedule.advance(150);
    EXPECT_TRUE(schedule.is_sampling());
    EXPECT_EQ(schedule.next_change(), 170U);
    schedule.advance(170);
    EXPECT_TRUE(schedule.has_ended());
    const std::vector<Gap> pauses = schedule.take_pauses();
    ASSERT_EQ(pauses.size(), 1U);
    EXPECT_EQ(pauses[0].end - pauses[0].start, 50U);
}

TEST(Schedule, ACommandReplacesTheDelayAndAnOpenPauseEndsWithTheRun) {
    Schedule schedule(100, 50, never);
    schedule.set_sampling(false, 110);
    schedule.advance(200);
    EXPECT_FALSE(schedule.is_sampling());
    schedule.end(300);
    EXPECT_EQ(schedule.take_pauses().at(0).end, 300U);
}

} // namespace
} // namespace memsample::test
