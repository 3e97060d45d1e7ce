#include "locality/burst_counter.hpp"
#include "locality/distance_counter.hpp"

#include <gtest/gtest.h>

#include <rapidcheck/gtest.h>

#include <random>

namespace memsample::test {
namespace {

/// The definition: a line's depth in a stack of lines, with the last one touched on top.
class NaiveStack {
public:
    std::uint64_t measure(std::uint64_t address, std::uint64_t size) {
        std::uint64_t distance = 0;
        for (std::uint64_t line = address / 64; line <= (address + size - 1) / 64; ++line) {
            std::size_t place = lines_.size();
            for (const std::uint64_t* const lines = lines_.data(); place > 0 && lines[place - 1] != line;) {
                --place;
            }
            distance = std::max(distance, place > 0 ? lines_.size() - place : Distance::infinite);
            if (place > 0) {
                lines_.erase(lines_.begin() + static_cast<std::ptrdiff_t>(place - 1));
            }
            lines_.push_back(line);
        }
        return distance;
    }
    std::size_t size() const { return lines_.size(); }

private:
    std::vector<std::uint64_t> lines_;
};

/// Mostly near the last address, now and then anywhere among `lines` lines that lie `spread` bytes apart.
void compare_with_naive(std::uint64_t seed, std::size_t accesses, std::uint64_t lines, std::uint64_t spread,
                        unsigned far_one_in) {
    std::mt19937_64 random(seed);
    DistanceCounter counter;
    NaiveStack naive;
    for (std::size_t index = 0; index < accesses; ++index) {
        const std::uint64_t address =
            (random() % far_one_in == 0 ? random() % lines : random() % 5) * spread + random() % 64;
        const std::uint64_t size = std::uint64_t{1} << random() % (random() % 50 == 0 ? 9 : 4);
        const std::uint64_t expected = naive.measure(address, size);
        if (random() % 3 == 0) {
            counter.touch(address, size);
        } else if (const std::uint64_t measured = counter.measure(address, size); measured != expected) {
            RC_FAIL(fmt::format("access {} has distance {}, and not {}", index, expected, measured));
        }
    }
    RC_ASSERT(counter.lines() == naive.size());
}

RC_GTEST_PROP(DistanceCounter, EqualsANaiveStack, (std::uint64_t seed)) {
    compare_with_naive(seed, 2000, *rc::gen::inRange(1, 400), *rc::gen::element<std::uint64_t>(8, 64, 4096, 1ULL << 33),
                       2);
}

TEST(DistanceCounter, EqualsANaiveStackAcrossRenumberings) {
    EXPECT_NO_THROW(compare_with_naive(1, 900'000, 3000, 192, 60));
}

/// Runs of up to `longest_run` accesses are passed over between those that are measured.
void compare_burst_with_naive(std::uint64_t seed, std::size_t measured, std::size_t longest_run, std::uint64_t lines) {
    struct Access {
        std::uint64_t address = 0;
        std::uint64_t size = 0;
    };
    std::mt19937_64 random(seed);
    BurstCounter counter;
    NaiveStack naive;
    std::map<std::uint64_t, std::uint64_t> touched_at;
    std::uint64_t clock = 1;
    const auto draw = [&](unsigned far_one_in) {
        return Access{(random() % far_one_in == 0 ? random() % lines : random() % 5) * 192 + random() % 64,
                      std::uint64_t{1} << random() % (random() % 50 == 0 ? 9 : 4)};
    };
    const auto follow = [&](const Access& access) {
        for (std::uint64_t line = access.address / 64; line <= (access.address + access.size - 1) / 64; ++line) {
            touched_at[line] = clock++;
        }
        return naive.measure(access.address, access.size);
    };
    for (std::size_t index = 0; index < measured; ++index) {
        std::vector<Access> run(random() % (longest_run + 1));
        std::ranges::generate(run, [&] { return draw(30); });
        std::ranges::for_each(run, follow);
        counter.touch_all<Access>(run);

        const Access access = draw(2);
        const std::uint64_t age = clock - touched_at[access.address / 64];
        const std::uint64_t distance = follow(access);
        const BurstCounter::Reuse reuse = counter.measure(access.address, access.size);
        RC_ASSERT(reuse.lines == distance);
        RC_ASSERT(reuse.age == (distance == Distance::infinite ? clock : age));
    }
    RC_ASSERT(counter.lines() == naive.size());
}

RC_GTEST_PROP(BurstCounter, EqualsANaiveStack, (std::uint64_t seed)) {
    compare_burst_with_naive(seed, 60, *rc::gen::inRange(0, 40), *rc::gen::inRange(1, 400));
}

TEST(BurstCounter, EqualsANaiveStackOverALongBurst) {
    EXPECT_NO_THROW(compare_burst_with_naive(1, 1000, 400, 1500));
}

/// In several runs of accesses, as the chunks of a thread come.
void compare_runs_with_naive(std::uint64_t seed, std::size_t runs, std::size_t longest, std::uint64_t lines,
                             std::uint64_t nearest) {
    const std::array<std::uint16_t, 4> sizes{1, 8, 32, 200};
    std::mt19937_64 random(seed);
    DistanceCounter counter;
    NaiveStack naive;
    for (std::size_t run = 0; run < runs; ++run) {
        std::vector<std::uint64_t> addresses(random() % longest);
        std::vector<std::uint32_t> numbers(addresses.size());
        std::ranges::generate(addresses,
                              [&] { return (random() % (random() % 8 == 0 ? lines : 6)) * 4160 + random() % 64; });
        std::ranges::generate(numbers,
                              [&] { return static_cast<std::uint32_t>(random() % 50 == 0 ? 3 : random() % 3); });
        std::vector<std::uint32_t> distances(addresses.size());
        counter.measure_all({addresses, numbers, sizes}, nearest, distances);
        for (std::size_t row = 0; row < addresses.size(); ++row) {
            const std::uint64_t expected = std::min<std::uint64_t>(
                naive.measure(addresses[row], sizes.at(numbers[row])), DistanceCounter::first_touch);
            if (expected >= nearest ? distances[row] != expected : distances[row] > expected) {
                RC_FAIL(
                    fmt::format("row {} of run {} has distance {}, and not {}", row, run, expected, distances[row]));
            }
        }
    }
    RC_ASSERT(counter.lines() == naive.size());
}

RC_GTEST_PROP(DistanceCounter, MeasuresRunsAsANaiveStackDoes, (std::uint64_t seed)) {
    compare_runs_with_naive(seed, 6, 600, *rc::gen::inRange(1, 300),
                            *rc::gen::element<std::uint64_t>(1, 2, 7, 64, 100'000));
}

TEST(DistanceCounter, MeasuresLongRunsAcrossRenumberings) {
    EXPECT_NO_THROW(compare_runs_with_naive(1, 12, 100'000, 700, 16));
    EXPECT_NO_THROW(compare_runs_with_naive(2, 4, 40'000, 40, 512));
}

RC_GTEST_PROP(DistanceBins, HoldTheirDistances, (std::uint64_t any)) {
    const std::uint64_t lines = any % Distance::infinite >> *rc::gen::inRange(0, 40);
    const std::size_t bin = log_bin(lines);
    RC_ASSERT(first_in_log_bin(bin) <= lines);
    RC_ASSERT(lines < first_in_log_bin(bin + 1));
    RC_ASSERT(Distance::unpack(Distance{lines, any % 2 == 0}.pack()).lines == lines);
    RC_ASSERT(Distance::unpack(Distance{lines, any % 2 == 0}.pack()).is_censored == (any % 2 == 0));
}

} // namespace
} // namespace memsample::test
