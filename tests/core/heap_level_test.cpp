#include "analysis/heap/heap_survey.hpp"
#include "analysis/layout/sharing.hpp"
#include "profile/heap_level.hpp"
#include "report/views.hpp"
#include "support/session_builder.hpp"

#include <gtest/gtest.h>

#include <rapidcheck/gtest.h>

namespace memsample::test {
namespace {

/// Each byte either allocates that many bytes, or frees an earlier block.
RC_GTEST_PROP(HeapHistory, OfExactBlocksEqualsARunningSum, (const std::vector<std::uint8_t>& steps)) {
    SessionBuilder builder;
    builder.writer().add(HeapSetup{HeapMode::all});
    builder.writer().add(Call{1, 0, builder.site({{"make", "/src/a.c", 1}})});
    std::vector<std::uint64_t> live;
    std::uint64_t sum = 0;
    std::uint64_t peak = 0;
    for (std::uint64_t time = SessionBuilder::start / microsecond; const std::uint8_t step : steps) {
        const bool frees = step % 3 == 0 && !live.empty();
        const std::uint64_t size = frees ? live[step % live.size()] : live.emplace_back(step + 1);
        if (frees) {
            live.erase(live.begin() + static_cast<std::ptrdiff_t>(step % live.size()));
        }
        peak = std::max(peak, sum += frees ? 0 - size : size);
        builder.writer().add(HeapEvent{.change = frees ? HeapChange::freed : HeapChange::allocated,
                                       .call = 1,
                                       .thread = 1,
                                       .size = size,
                                       .is_certain = true,
                                       .microseconds = ++time});
    }
    const auto profile = builder.finish({.time = 2 * second});
    const HeapSurvey survey(*profile, {}, {});
    RC_ASSERT(survey.history.all.peak().high == static_cast<double>(peak));
    RC_ASSERT(survey.history.all.at_exit.total() == static_cast<double>(sum));
    RC_ASSERT(stack_flames(profile->chains(), survey.curve.at_peak).front().weight == static_cast<double>(peak));
}

TEST(HeapChains, FoldRecursionAndSkipLibrariesAndWrappers) {
    SessionBuilder builder;
    builder.writer().add(HeapSetup{HeapMode::sampled, 0, "wrap*"});
    const std::array sites{builder.site({{"main", "/src/a.c", 1}}),
                           builder.site({{"build", "/src/a.c", 2}}),
                           builder.site({{"build", "/src/a.c", 3}}),
                           builder.site({{"std::allocate", "/usr/include/c++/12/new", 9}, {"build", "/src/a.c", 4}}),
                           builder.site({{"wrapper", "/src/a.c", 5}}),
                           builder.site({{"inner", "/src/a.c", 6}})};
    for (Id id = 1; id <= sites.size(); ++id) {
        builder.writer().add(Call{id, id - 1, sites.at(id - 1)});
    }
    const auto profile = builder.finish();
    EXPECT_EQ(profile->chains().stack(profile->chains().of_call(6)), "build (a.c:4);main (a.c:1)");
}

TEST(HeapChains, AreToldApartByTheirLastFork) {
    SessionBuilder builder;
    builder.writer().add(HeapSetup{HeapMode::sampled});
    const Id allocation = builder.site({{"grab", "/src/a.c", 1}});
    const Id loading = builder.site({{"load", "/src/a.c", 2}});
    const std::array calls{Call{1, 0, builder.site({{"main", "/src/a.c", 8}})},
                           Call{2, 0, builder.site({{"main", "/src/a.c", 9}})},
                           Call{3, 1, loading},
                           Call{4, 2, loading},
                           Call{5, 3, allocation},
                           Call{6, 4, allocation},
                           Call{7, 0, builder.site({{"start", "/src/a.c", 7}})},
                           Call{8, 7, allocation}};
    for (const Call& call : calls) {
        builder.writer().add(call);
    }
    const auto profile = builder.finish();
    const HeapChains& chains = profile->chains();
    const std::vector<Id> asked{chains.of_call(5), chains.of_call(6), chains.of_call(8)};
    EXPECT_EQ(chains.distinctions_among(asked),
              (std::map<Id, std::string>{
                  {asked[0], " via main (a.c:8)"}, {asked[1], " via main (a.c:9)"}, {asked[2], " via start (a.c:7)"}}));
    EXPECT_EQ(chains.distinctions_among({asked[0]}).at(asked[0]), "");
}

/// Rows are put off while a thread runs alone, and must still count when another takes their lines.
TEST(Sharing, SeesAHandoverFromAThreadThatHadLongRunAlone) {
    SessionBuilder builder;
    const Id region = builder.variable("pair", mib, line_bytes);
    const Id store = builder.site({{"count", "count.c", 1}}, AccessKind::store);
    for (std::uint64_t row = 0; row < 40'002; ++row) {
        // The second thread comes at the starts of batches, and the last time stays for the end.
        const bool is_second = row == 4 * RowCutter::most_rows || row >= 8 * RowCutter::most_rows;
        builder.sample({.elapsed = row * 10 * microsecond,
                        .site = store,
                        .region = region,
                        .address = mib + (is_second ? 8 : 0),
                        .thread = is_second ? 2U : 1U});
    }
    const auto profile = builder.finish();
    Scan scan(*profile);
    const Planned<Sharing> sharing = plan_sharing(scan, {}, fittest_streams(*profile, {}), {});
    scan.run({});
    EXPECT_EQ(sharing().lines.at(0).handovers, 3U);
}

TEST(Sharing, NeedsThreadsAtOneTimeAndUsesHitmAndRemoteLevels) {
    SessionBuilder builder;
    builder.writer().add(Stream{.id = 1, .source = Source::pebs, .unit = Unit::accesses});
    const Id region = builder.variable("shared", 0x10000, 256);
    const Id load = builder.site({}, AccessKind::load);
    const Id store = builder.site({}, AccessKind::store);
    for (std::uint64_t step = 0; step < 40; ++step) {
        const auto turn = static_cast<Id>(1 + step % 2);
        const std::uint64_t time = step * 10 * millisecond;
        builder.sample({time, load, region, 0x10000, 1, turn, 1, 0, 0,
                        Outcome{.level = step < 30 ? Level::remote_ram : Level::local_ram}.pack()});
        builder.sample({time, store, region, 0x10040, 1, static_cast<Id>(1 + step / 20)});
        builder.sample({time, load, region, 0x10080 + 8 * step % 16, 1, turn, 1, 0, 0,
                        Outcome{.level = Level::other_cache, .hitm = true}.pack()});
    }
    const auto profile = builder.finish();
    Scan scan(*profile);
    const Planned<Sharing> found = plan_sharing(scan, {}, streams_for_sharing(*profile, {}), {});
    scan.run({});
    const Sharing sharing = found();
    ASSERT_EQ(sharing.lines.size(), 1);
    EXPECT_EQ(sharing.lines[0].address, 0x10080);
    EXPECT_FALSE(sharing.lines[0].is_true);
    EXPECT_EQ(sharing_view(*profile, {}, {}).more[1].table.at(0, "remote_share"), Cell(0.75));
}

} // namespace
} // namespace memsample::test
