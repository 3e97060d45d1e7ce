#include "analysis/reuse/reuse_curve.hpp"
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
        DistanceCounter counter(Keeps::ages);
        for (std::uint64_t index = 0; index < accesses; ++index) {
            const auto [site, address] = program.next();
            const std::uint64_t footprint = counter.lines();
            const std::uint64_t age = counter.age_of(address);
            const std::uint64_t lines = counter.measure(address, 8);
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

} // namespace
} // namespace memsample::test
