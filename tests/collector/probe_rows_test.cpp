#include "represent/open_probe.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {
namespace {

constexpr std::uint64_t kernel_rows = 1000;

/// Iterations that pass `repeats` times over one array, and then once over another.
Accesses nested_iterations(std::size_t iterations, std::size_t repeats) {
    Accesses accesses;
    accesses.reserve(iterations * (repeats + 1) * kernel_rows);
    for (std::size_t pass = 0; pass < iterations * (repeats + 1); ++pass) {
        const std::uint64_t array = pass % (repeats + 1) == repeats ? 64 * mib : 16 * mib;
        for (std::uint64_t row = 0; row < kernel_rows; ++row) {
            accesses.push_back({1, array + 8 * row});
        }
    }
    return accesses;
}

std::vector<Chunk> in_chunks(std::span<const TracedAccess> accesses, std::size_t rows) {
    std::vector<Chunk> chunks;
    chunks.reserve(accesses.size() / rows + 1);
    for (std::size_t first = 0; first < accesses.size(); first += rows) {
        chunks.push_back(encode_trace(accesses.subspan(first, std::min(rows, accesses.size() - first)), 10 * first));
    }
    return chunks;
}

PeriodPrint print_of_five_repeats() {
    return PeriodPrint::of(in_chunks(nested_iterations(3, 5), 2000), {.begin = 6000, .end = 12'000});
}

RepeatCheck check_from(std::size_t first, const Accesses& accesses) {
    RepeatCheck check(print_of_five_repeats());
    for (const Chunk& chunk : in_chunks(std::span(accesses).subspan(first, 12'001), 777)) {
        check.add(TraceRows(chunk).addresses);
    }
    return check;
}

TEST(RepeatCheck, KnowsTheIterationWhereverItStarts) {
    for (std::size_t first = 0; first < 6000; first += 333) {
        EXPECT_TRUE(check_from(first, nested_iterations(4, 5)).is_repeat()) << first;
    }
}

TEST(RepeatCheck, AnotherCountOfRepeatsDiffers) {
    for (std::size_t first = 0; first < 7000; first += 250) {
        EXPECT_TRUE(check_from(first, nested_iterations(4, 6)).differs()) << first;
        EXPECT_TRUE(check_from(first, nested_iterations(5, 4)).differs()) << first;
    }
}

TEST(RepeatCheck, AnotherOrderOfTheSameAddressesDiffers) {
    Accesses accesses = nested_iterations(3, 5);
    for (std::size_t first = 0; first < accesses.size(); first += 6000) {
        std::swap(accesses[first + 10], accesses[first + 500]);
    }
    EXPECT_TRUE(check_from(0, accesses).differs());
}

class ExpectantProbe : public testing::Test {
protected:
    void trace(const Accesses& accesses, Id thread = 1) {
        for (Chunk& chunk : in_chunks(accesses, 600'000)) {
            probe.take(std::move(chunk), thread, 100 + thread, SiteAccesses(2, {8}), schedule);
        }
    }

    NativeSamples samples;
    ProbeRecords records;
    ProbeSchedule schedule{samples, records};
    SiteCodes codes{2};
    OpenProbe probe{ProbeCause::opening, 0, codes, print_of_five_repeats()};
};

TEST_F(ExpectantProbe, SurveysNothingOfARepeat) {
    trace(nested_iterations(1500, 5));
    probe.close();
    EXPECT_TRUE(probe.is_stopped() && probe.is_repeat());
    EXPECT_TRUE(probe.threads().empty());
}

TEST_F(ExpectantProbe, SurveysAllOnceTheIterationChanges) {
    trace(nested_iterations(200, 5));
    trace(nested_iterations(10, 6));
    probe.close();
    EXPECT_FALSE(probe.is_repeat());
    EXPECT_EQ(probe.threads().at(1).rows(), 200 * 6000 + 10 * 7000);
}

TEST_F(ExpectantProbe, SurveysAllOnceAnotherThreadRuns) {
    trace(nested_iterations(200, 5));
    trace(nested_iterations(1, 5), 2);
    probe.close();
    EXPECT_EQ(probe.threads().at(1).rows(), 200 * 6000);
    EXPECT_EQ(probe.threads().at(2).rows(), 6000);
}

TEST(WindowCutter, FirstTouchesHaveTheDistancesOfAPlainStack) {
    std::mt19937_64 random(1);
    Accesses accesses(20'000);
    std::ranges::generate(accesses, [&] { return TracedAccess{1, random() % (1 + random() % 900) * line_bytes}; });
    const std::vector<WindowPlan> plans{{3000, 7500}, {7500, 8000}, {12'345, 19'000}};
    const std::vector<CutWindow> windows =
        cut_windows(in_chunks(accesses, 2000), plans, 1, std::nullopt, SiteAccesses(2, {8}));
    ASSERT_EQ(windows.size(), plans.size());
    for (std::size_t index = 0; index < plans.size(); ++index) {
        DistanceHistogram expected;
        std::vector<std::uint64_t> stack;
        std::set<std::uint64_t> in_window;
        for (std::size_t row = 0; row < plans[index].end; ++row) {
            const std::uint64_t address = accesses[row].address;
            const auto place = std::ranges::find(stack, address);
            if (row >= plans[index].begin && in_window.insert(address).second) {
                expected.add(place == stack.end() ? Distance::infinite : stack.end() - place - 1);
            }
            std::erase(stack, address);
            stack.push_back(address);
        }
        DistanceHistogram found;
        for (const Chunk& chunk : windows[index].chunks) {
            const TraceRows rows(chunk);
            for (const FirstTouches& touches : rows.head.first_touches) {
                found += touches.distances;
            }
        }
        EXPECT_EQ(found.counts(), expected.counts()) << index;
    }
}

} // namespace
} // namespace memsample::test
