#include "support/error.hpp"
#include "support/parallel.hpp"

#include <gmock/gmock.h>

#include <numeric>

namespace memsample::test {
namespace {

TEST(Pipeline, KeepsTheOrderOfItsOrderedStagesAndOfItsSlots) {
    constexpr std::size_t count = 5000;
    constexpr std::size_t depth = 3;
    // No lock guards these, so a broken promise shows here or under ThreadSanitizer.
    std::array<std::size_t, depth> slots{};
    std::vector<std::size_t> seen;
    std::size_t overwritten = 0;
    run_pipeline(count, depth,
                 {{Stage::Pace::parallel, [&](std::size_t item) { slots.at(item % depth) = item; }},
                  {Stage::Pace::in_order, [&](std::size_t item) { seen.push_back(item); }},
                  {Stage::Pace::parallel, [&](std::size_t item) { slots.at(item % depth) *= 2; }},
                  {Stage::Pace::in_order,
                   [&](std::size_t item) { overwritten += slots.at(item % depth) != 2 * item ? 1 : 0; }}});
    std::vector<std::size_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(overwritten, 0U);
}

TEST(Pipeline, EndsAtTheFirstErrorAndThrowsIt) {
    std::size_t finished = 0;
    const auto fail_at_100 = [](std::size_t item) {
        if (item == 100) {
            throw FormatError("item {}", item);
        }
    };
    EXPECT_THAT(
        [&] {
            run_pipeline(1'000'000, 4, {{Stage::Pace::parallel, fail_at_100}, {Stage::Pace::in_order, [&](std::size_t) {
                                                                                   ++finished;
                                                                               }}});
        },
        testing::ThrowsMessage<FormatError>("item 100"));
    EXPECT_LE(finished, 100U);
}

} // namespace
} // namespace memsample::test
