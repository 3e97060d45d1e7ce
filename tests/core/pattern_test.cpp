#include "analysis/close_up.hpp"
#include "analysis/layout/activity.hpp"
#include "analysis/layout/heatmap_maker.hpp"
#include "report/pattern_view.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

constexpr std::uint64_t cells_start = 1 << 28;

/// A machine whose L1 has 64 sets of 8 lines, and one loop over one array.
class CloseUps : public testing::Test {
protected:
    CloseUps() { builder.writer().add(Cache{1, 32 * kib, 64, 8}); }

    void give_stride(Id own, std::int64_t stride, std::uint32_t branches = 1) {
        builder.writer().add(Usage{own, stride, std::min<std::uint64_t>(stride, 8)});
        builder.writer().add(
            LoopShape{.id = own, .first = 16 * own, .last = 16 * own + 8, .branches = branches, .advance = stride});
    }
    /// As the start of one burst.
    CloseUp close_up_of(const std::function<std::uint64_t(std::uint64_t)>& offset_at) {
        constexpr Id burst_stream = 2;
        builder.writer().add(Stream{.id = burst_stream, .source = Source::bursts, .unit = Unit::accesses});
        builder.writer().add(Burst{1, 1, SessionBuilder::start + millisecond, SessionBuilder::start + 2 * millisecond});
        for (std::uint64_t index = 0; index < excerpt_accesses; ++index) {
            builder.writer().add(ExcerptRow{1, site, region, cells_start + offset_at(index)});
            builder.sample({.elapsed = millisecond,
                            .site = site,
                            .region = region,
                            .address = cells_start + offset_at(97 * index),
                            .stream = burst_stream});
        }
        profile = builder.finish({.time = 2 * second});
        return make_close_up(*profile, {}, {}, {});
    }
    /// A sample a millisecond, for a second.
    void sample_at(const std::function<std::uint64_t(std::uint64_t)>& offset_at) {
        for (std::uint64_t index = 0; index < 1000; ++index) {
            builder.sample({index * millisecond, site, region, cells_start + offset_at(index)});
        }
        profile = builder.finish({.time = 2 * second});
    }
    AccessPattern pattern() const { return survey_patterns(*profile, {}, nullptr, {}).front().pattern; }

    SessionBuilder builder;
    Id site = builder.site({{"walk", "/src/walk.c", 7}});
    Id region = builder.variable("cells", cells_start, 256 * mib);
    std::unique_ptr<Profile> profile;
    std::mt19937_64 random{1};
};

TEST_F(CloseUps, ASweepUsesEverySetAndHasNoPitch) {
    give_stride(site, 8);
    const CloseUp sweep = close_up_of([](std::uint64_t index) { return 8 * index; });
    EXPECT_EQ(close_up_sentence(*profile, sweep), "walk (walk.c:7) on cells: sweep.");
    EXPECT_EQ(sweep.pitch, 0U);
    EXPECT_EQ(sweep.set_use.used_sets, 64U);
    const Table rows = pattern_report(*profile, {}, sweep).table;
    ASSERT_EQ(rows.rows.size(), excerpt_accesses);
    EXPECT_EQ(rows.at(9, "index"), Cell(std::uint64_t{9}));
    EXPECT_EQ(rows.at(9, "address"), Cell(cells_start + 72));
    EXPECT_EQ(rows.at(9, "object"), Cell("cells"));
}

TEST_F(CloseUps, AColumnWalkWithAPaddedPitchIsNoConflict) {
    give_stride(site, 4160);
    const CloseUp walk = close_up_of([](std::uint64_t index) { return index % 2000 * 4160 + index / 2000 * 8; });
    EXPECT_EQ(close_up_sentence(*profile, walk), "walk (walk.c:7) on cells: column walk, steps of 4,160 B.");
    EXPECT_EQ(walk.pitch, 4160U);
}

TEST_F(CloseUps, APitchOfAPowerOfTwoCrowdsAsManySetsAsArithmeticSays) {
    give_stride(site, 1024);
    const CloseUp walk = close_up_of([](std::uint64_t index) { return index % 2000 * 1024 + index / 2000 * 8; });
    EXPECT_THAT(close_up_sentence(*profile, walk),
                testing::EndsWith("Its lines crowd into 4 of L1's 64 sets, which hold 8 each."));
}

TEST_F(CloseUps, ArraysThatStartAlikeCrowdOneSetAtATime) {
    const CloseUp arrays = close_up_of([](std::uint64_t index) { return index % 16 * mib + index / 16 * 64; });
    EXPECT_EQ(arrays.set_use.used_sets, 64U);
    EXPECT_TRUE(arrays.set_use.is_crowded);
}

TEST_F(CloseUps, AGatherHasNoPitchAndCrowdsNothing) {
    builder.writer().add(Pattern{site, 1000, 1, 8});
    const CloseUp gather = close_up_of([this](std::uint64_t /*index*/) { return random() % (256 * mib); });
    EXPECT_EQ(close_up_sentence(*profile, gather), "walk (walk.c:7) on cells: scattered.");
    EXPECT_EQ(gather.pitch, 0U);
}

TEST_F(CloseUps, AnExcerptObeysTheSelection) {
    close_up_of([](std::uint64_t index) { return 8 * index; });
    const auto accesses = [this](const Selection& selection) {
        return make_close_up(*profile, selection, {}, {}).found.accesses.size();
    };
    EXPECT_EQ(accesses({.address = Range{cells_start, cells_start + 800}}), 100U);
    EXPECT_EQ(accesses({.tid = 101}), 0U);
    EXPECT_EQ(accesses({.time = Range{500 * millisecond}}), 0U);
    EXPECT_EQ(accesses({.kind = AccessKind::store}), 0U);
}

TEST_F(CloseUps, OfATraceItIsAnUnbrokenRunOfTheHeaviestLoop) {
    const Id minor = builder.site({{"prepare", "/src/walk.c", 1}});
    Accesses trace;
    for (std::uint64_t index = 0; index < 20'000; ++index) {
        trace.push_back({index < 5000 || index % 50 == 0 ? minor : site, cells_start + random() % mib});
    }
    add_trace_stream(builder);
    builder.writer().add(encode_trace(trace));
    profile = builder.finish({.time = 2 * second});
    const CloseUp close_up = make_close_up(*profile, {}, {}, {});
    Accesses seen;
    for (const SeenAccess& access : close_up.found.accesses) {
        seen.push_back({access.site, access.address});
    }
    EXPECT_EQ(close_up.site, site);
    EXPECT_GT(seen.size(), 1000U);
    EXPECT_TRUE(std::search(trace.begin(), trace.end(), seen.begin(), seen.end()) != trace.end());
}

TEST_F(CloseUps, ASketchIsNeverReportedAsRecorded) {
    give_stride(site, 4160);
    sample_at([this](std::uint64_t /*index*/) { return random() % 2000 * 4160 + random() % 500 * 8; });
    const CloseUp sketch = make_close_up(*profile, {}, {.takes_stand_ins = true}, {});
    EXPECT_EQ(sketch.basis, CloseUp::Basis::sketch);
    EXPECT_EQ(sketch.found.accesses.at(3).address - sketch.found.accesses.at(2).address, 4160U);
    const Report report = pattern_report(*profile, {}, sketch);
    EXPECT_TRUE(report.table.rows.empty());
    EXPECT_EQ(report.facts.at(0, "pattern"), Cell("column walk"));
}

TEST_F(CloseUps, AShortLoopAtRandomPlacesIsNoSweep) {
    give_stride(site, 1, 2);
    sample_at([this](std::uint64_t /*index*/) { return random() % (256 * mib); });
    EXPECT_EQ(pattern().movement, Movement::scattered);
}

TEST_F(CloseUps, ALoopThatMayEndEarlyButGoesOnIsASweep) {
    give_stride(site, 1, 2);
    sample_at([](std::uint64_t index) { return index % 200 * mib; });
    EXPECT_EQ(pattern().movement, Movement::stream);
}

TEST_F(CloseUps, SamplesThatMoveOnSteadilyAreASweepWithNoCodeToRead) {
    sample_at([](std::uint64_t index) { return index * 4 * kib; });
    EXPECT_EQ(pattern_label(pattern()), "sweep");
}

TEST_F(CloseUps, EachProcessHasItsOwnPatternInAVariableOfAll) {
    const Id across = builder.site({{"across", "/src/walk.c", 9}});
    give_stride(site, 8);
    give_stride(across, 4160);
    builder.writer().add(Process{.id = 2, .pid = 200, .command = "app"});
    builder.writer().add(Thread{3, 2, 200, "app"});
    builder.writer().add(Region{90, 2, RegionKind::image, cells_start, cells_start + 256 * mib, "", 0, 1});
    for (std::uint64_t index = 0; index < 500; ++index) {
        builder.sample({index * millisecond, site, region, cells_start + random() % mib});
        builder.sample({index * millisecond, across, 90, cells_start + random() % mib, millisecond, 3});
    }
    profile = builder.finish({.time = second + 500 * millisecond});
    std::map<Id, Movement> by_process;
    for (const auto& [key, own] : map_patterns(*profile, {}, {}).in_phases) {
        by_process[std::get<1>(key)] = own.pattern.movement;
    }
    EXPECT_THAT(by_process,
                testing::ElementsAre(testing::Pair(1, Movement::stream), testing::Pair(2, Movement::column)));
}

TEST(HeatDots, ASparseBandHasADotForEachSampleAndADenseOneNone) {
    SessionBuilder builder;
    builder.perform(builder.work("dense", 1 << 28, mib), second, 20 * microsecond);
    const SessionBuilder::Work sparse = builder.work("sparse", 2 << 28, mib);
    for (std::uint64_t index = 0; index < 100; ++index) {
        builder.sample({second + index * 10 * millisecond, sparse.site, sparse.region, sparse.address + index * kib});
    }
    const auto profile = builder.finish({.time = 3 * second});
    const Heatmap map = make_heatmap(*profile, {}, {.columns = 400, .rows = 100, .fits_samples = true}, {});
    ASSERT_THAT(map.dots, testing::ElementsAre(testing::Pair(1, testing::SizeIs(100))));
    for (const HeatDot& dot : map.dots.at(1)) {
        EXPECT_NEAR(dot.place, 0.5 + ratio(dot.address - sparse.address, kib) / 200, 1e-6);
    }
}

TEST(RunActivities, SilenceAndPausesAreUnobservedAndEachThreadHasItsLane) {
    SessionBuilder builder;
    const SessionBuilder::Work work = builder.work("spin", 1 << 28, mib);
    for (std::uint64_t time = 0; time < 3 * second; time += millisecond) {
        if (time < second || time >= 2 * second) {
            builder.sample(
                {time, work.site, work.region, work.address, millisecond, time < 2500 * millisecond ? 1U : 2U});
        }
    }
    builder.writer().add(
        Gap{0, GapKind::lost, SessionBuilder::start + 100 * millisecond, SessionBuilder::start + 101 * millisecond});
    const auto profile = builder.finish({.time = 4 * second});
    const RunActivity activity = survey_activity(*profile, {});
    ASSERT_EQ(activity.lanes.size(), 2U);
    EXPECT_DOUBLE_EQ(activity.lanes[0].weight, 1.5 * second);
    EXPECT_DOUBLE_EQ(activity.lanes[1].weight, 0.5 * second);
    const std::vector<Range> unobserved = unobserved_times(*profile, make_heatmap(*profile, {}, {}, {}), activity);
    ASSERT_EQ(unobserved.size(), 2U);
    EXPECT_EQ(unobserved[0], (Range{100 * millisecond, 101 * millisecond}));
    EXPECT_NEAR(to_seconds(unobserved[1].begin), 1, 0.003);
    EXPECT_NEAR(to_seconds(unobserved[1].end), 2, 0.003);
}

} // namespace
} // namespace memsample::test
