#include "analysis/reuse/reuse_curve.hpp"
#include "locality/burst_counter.hpp"
#include "locality/distance_counter.hpp"
#include "support/session_builder.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace memsample::test {
namespace {

/// A program of three instructions: a sweep, a gather, and a counter that always hits.
class MadeUpProgram {
public:
    explicit MadeUpProgram(std::uint64_t seed)
        : random_(seed), sweep_lines_(100 + random_() % 1500), gather_lines_(200 + random_() % 3000) {}

    std::pair<std::size_t, std::uint64_t> next() {
        const std::size_t site = random_() % 3;
        const std::uint64_t line = site == 0 ? ++swept_ % sweep_lines_ : site == 1 ? random_() % gather_lines_ : 0;
        return {site, ((site + 1) << 30) + line * line_bytes};
    }
    std::uint64_t bytes() const { return (sweep_lines_ + gather_lines_ + 1) * line_bytes; }

private:
    std::mt19937_64 random_;
    std::uint64_t sweep_lines_;
    std::uint64_t gather_lines_;
    std::uint64_t swept_ = 0;
};

/// Most are far too short to see the distances, and so are nearly all first touches.
std::unique_ptr<Profile> record_bursts(SessionBuilder& builder, MadeUpProgram& program) {
    constexpr std::uint64_t kept = 300;
    builder.writer().add(Stream{.id = 2, .source = Source::bursts, .unit = Unit::accesses});
    const std::array sites{builder.site({}), builder.site({}), builder.site({})};
    for (Id id = 1; id <= 40; ++id) {
        const std::uint64_t accesses = id % 8 == 0 ? 30'000 : 600;
        BurstCounter counter;
        for (std::uint64_t index = 0; index < accesses; ++index) {
            const auto [site, address] = program.next();
            const std::uint64_t footprint = counter.lines();
            const auto [lines, age] = counter.measure(address, 8);
            if (index % (accesses / kept) == 0) {
                Sample sample{{2, 1, SessionBuilder::start + id * millisecond}};
                sample[Field::site] = sites.at(site);
                sample[Field::address] = address;
                sample[Field::weight] = 1000;
                sample[Field::burst] = id;
                sample[Field::age] = age;
                sample[Field::distance] =
                    (lines == Distance::infinite ? Distance{footprint, true} : Distance{lines}).pack();
                builder.writer().add(sample);
            }
        }
        builder.writer().add(Burst{.id = id,
                                   .thread = 1,
                                   .accesses = accesses,
                                   .lines = counter.lines(),
                                   .pace = 1000,
                                   .resident_bytes = program.bytes(),
                                   .samples = kept});
    }
    return builder.finish();
}

TEST(Censoring, RecoversTheCurveOfTheWholeRunFromBursts) {
    for (std::uint64_t seed = 1; seed <= 6; ++seed) {
        MadeUpProgram program(seed);
        DistanceCounter whole;
        std::vector<std::uint64_t> distances;
        for (int index = 0; index < 80'000; ++index) {
            if (const std::uint64_t lines = whole.measure(program.next().second, 8); index >= 40'000) {
                distances.push_back(lines);
            }
        }
        SessionBuilder builder;
        const ReuseCurve curve = reuse_curve(*record_bursts(builder, program), {}, {});
        ASSERT_FALSE(curve.points.empty());
        for (const auto& [bytes, measured] : curve.points) {
            const std::uint64_t size = bytes / line_bytes;
            const double truth = ratio(
                std::ranges::count_if(distances, [&](std::uint64_t lines) { return lines >= size; }), distances.size());
            EXPECT_NEAR(measured.value, truth, 0.04) << seed << " at " << bytes;
            EXPECT_TRUE(measured.low - 0.005 <= truth && truth <= measured.high + 0.005) << seed << " at " << bytes;
        }
    }
}

/// Passes over 64 MiB of doubles, a block at a time. Each burst sees only 256 KiB of it.
class MadeUpSweep {
public:
    static constexpr std::uint64_t array_bytes = 64 * mib;
    static constexpr std::uint64_t passes = 8;

    explicit MadeUpSweep(std::uint64_t block_bytes) : block_bytes_(block_bytes) {
        builder_.writer().add(Stream{.id = 2, .source = Source::bursts, .unit = Unit::accesses});
        builder_.writer().add(Pattern{.id = site_, .steps = 1000, .matches = 1000, .stride = sizeof(double)});
        constexpr std::uint64_t timer_samples = 401;
        for (std::uint64_t tick = 0; tick < timer_samples; ++tick) {
            builder_.writer().add(sample_at(1, tick * accesses / timer_samples));
        }
        for (Id burst = 1; burst <= bursts; ++burst) {
            add_burst(burst);
        }
    }

    ReuseCurve curve() { return reuse_curve(*builder_.finish(), {}, {}); }

private:
    static constexpr std::uint64_t array_start = 1 << 30;
    static constexpr std::uint64_t accesses = passes * array_bytes / sizeof(double);
    static constexpr Id bursts = 23;

    Sample sample_at(Id stream, std::uint64_t access) const {
        const std::uint64_t swept = access * sizeof(double);
        Sample sample{{stream, 1, SessionBuilder::start + access}};
        sample[Field::site] = site_;
        sample[Field::region] = region_;
        sample[Field::address] = array_start + swept / (passes * block_bytes_) * block_bytes_ + swept % block_bytes_;
        sample[Field::weight] = millisecond;
        return sample;
    }

    void add_burst(Id id) {
        constexpr std::uint64_t per_line = line_bytes / sizeof(double);
        constexpr std::uint64_t kept = 256;
        constexpr std::uint64_t apart = 129;
        for (std::uint64_t index = 0; index < kept * apart; index += apart) {
            Sample sample = sample_at(2, (id - 1) * (accesses / bursts / per_line) * per_line + index);
            const bool is_first_touch = index % per_line == 0;
            sample[Field::weight] = accesses / bursts / kept;
            sample[Field::burst] = id;
            sample[Field::age] = is_first_touch ? index : 1;
            sample[Field::distance] = (is_first_touch ? Distance{index / per_line, true} : Distance{0}).pack();
            builder_.writer().add(sample);
        }
        builder_.writer().add(Burst{.id = id,
                                    .thread = 1,
                                    .accesses = kept * apart,
                                    .lines = kept * apart / per_line,
                                    .pace = 1000,
                                    .resident_bytes = array_bytes,
                                    .samples = kept});
    }

    SessionBuilder builder_;
    std::uint64_t block_bytes_;
    Id region_ = builder_.variable("array", array_start, array_bytes);
    Id site_ = builder_.site({{"sweep", "sweep.c", 3}});
};

Share point_at(const ReuseCurve& curve, std::uint64_t bytes) {
    return std::ranges::find(curve.points, bytes, &CurvePoint::cache_bytes)->miss_ratio;
}

TEST(Censoring, ASweepMissesUntilItFitsAndThenHasOnlyItsColdMisses) {
    const ReuseCurve curve = MadeUpSweep(MadeUpSweep::array_bytes).curve();
    EXPECT_NEAR(point_at(curve, 4 * mib).value, 1.0 / 8, 0.005);
    EXPECT_NEAR(point_at(curve, 48 * mib).value, 1.0 / 8, 0.005);
    EXPECT_NEAR(point_at(curve, 96 * mib).value, 1.0 / 8 / MadeUpSweep::passes, 0.002);
    // No burst saw that far, so the range must still allow for less.
    EXPECT_LT(point_at(curve, 48 * mib).low, 0.01);
}

TEST(Censoring, PassesOverOneBlockAtATimeAreNoSweepOfTheWhole) {
    const double truth = 1.0 / 8 / MadeUpSweep::passes;
    const Share measured = point_at(MadeUpSweep(2 * mib).curve(), 48 * mib);
    EXPECT_NEAR(measured.value, truth, 0.01);
    EXPECT_LE(measured.low, truth);
    EXPECT_GE(measured.high, truth);
}

} // namespace
} // namespace memsample::test
