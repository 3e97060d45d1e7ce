// Sessions that have the hardware's loads and stores, with and without the timer beside them.

#include "compare/diff_report.hpp"
#include "export/exports.hpp"
#include "support/session_builder.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

using testing::HasSubstr;

/// A function that loads from or stores to an array of its own.
struct Loop {
    std::string name;
    AccessKind kind = AccessKind::load;
    std::uint64_t bytes = 256 * mib;
    std::uint64_t milliseconds = 1000;
    std::uint64_t period = 0; ///< of its hardware sample in each millisecond; 0 if it draws none
    std::uint64_t latency = 0;
    Outcome outcome;
    std::int64_t stride = 0;
};

const Loop chase_loop{.name = "chase", .period = 5000, .latency = 300, .outcome = {Level::local_ram}};
const Loop counter_loop{
    .name = "counter", .kind = AccessKind::store, .bytes = 64, .period = 2'000'000, .outcome = {Level::l1}};
const Loop arithmetic_loop{.name = "arithmetic", .bytes = kib};

Loop lasting(Loop loop, std::uint64_t milliseconds) {
    loop.milliseconds = milliseconds;
    return loop;
}

/// A run of loops, one after another.
class LoopSession {
public:
    LoopSession(const std::vector<Loop>& loops, bool has_timer, Source source = Source::pebs) {
        constexpr Id loads = 2;
        constexpr Id stores = 3;
        builder_.writer().add(Stream{.id = loads,
                                     .source = source,
                                     .unit = Unit::accesses,
                                     .frequency = 1000,
                                     .min_latency = source == Source::pebs ? 30U : 0U});
        builder_.writer().add(Stream{.id = stores, .source = source, .unit = Unit::accesses, .frequency = 1000});
        std::mt19937_64 random(1);
        std::uint64_t time = 0;
        for (std::uint64_t start = 1ULL << 40; const Loop& loop : loops) {
            const Id site =
                builder_.site({{loop.name, "/src/app.c", static_cast<std::uint32_t>(start >> 40)}}, loop.kind);
            const Id region = builder_.variable(loop.name + "_data", start, loop.bytes);
            builder_.writer().add(Usage{.id = site, .stride = loop.stride});
            for (std::uint64_t step = 0; step < loop.milliseconds; ++step, time += millisecond) {
                if (has_timer) {
                    builder_.sample({time, site, region, start + random() % loop.bytes});
                }
                if (loop.period != 0) {
                    builder_.sample({time + 1, site, region, start + random() % loop.bytes, loop.period, 1,
                                     loop.kind == AccessKind::load ? loads : stores, 0, loop.latency,
                                     loop.outcome.pack()});
                }
            }
            start += 1ULL << 40;
        }
        profile_ = builder_.finish();
    }

    const Profile& profile() const { return *profile_; }
    const std::string& path() const { return builder_.path(); }
    Json view(std::string_view name, const Query& query = {}) const { return view_json(*profile_, name, query); }
    std::string verdict() const { return view("summary")["memory_bound"]; }

    /// Each one's kind, and the function that it starts with.
    std::vector<std::string> findings() const {
        std::vector<std::string> findings;
        const Json summary = view("summary");
        for (const Json& finding : summary["findings"]) {
            findings.push_back(finding["kind"].get<std::string>() + " " +
                               split(finding["text"].get<std::string>(), ' ').front());
        }
        return findings;
    }

private:
    SessionBuilder builder_;
    std::unique_ptr<Profile> profile_;
};

using Findings = std::vector<std::string>;

TEST(BesideTheTimer, RowsFollowTheWaitAndShowTheirTime) {
    const LoopSession run({lasting(arithmetic_loop, 600), lasting(counter_loop, 300), lasting(chase_loop, 100)}, true);
    const Json rows = run.view("code")["rows"];
    const auto brief = [&](int row) {
        return Json{rows[row]["function"], rows[row]["share"], rows[row]["time_share"]};
    };
    EXPECT_EQ(brief(0), (Json{"chase", 1.0, 0.1}));
    EXPECT_EQ(brief(1), (Json{"arithmetic", 0.0, 0.6}));
    EXPECT_EQ(brief(2), (Json{"counter", 0.0, 0.3}));
    const Json stores = run.view("code")["store_rows"];
    ASSERT_EQ(stores.size(), 1U);
    EXPECT_EQ((Json{stores[0]["function"], stores[0]["share"], stores[0]["time_share"]}), (Json{"counter", 1.0, 0.3}));
    const std::string screen = first_screen(run.profile());
    EXPECT_THAT(screen, testing::ContainsRegex("of wait.*of time.*\n.*chase.*\n.*60%.*arithmetic"));
    EXPECT_THAT(screen, testing::Not(HasSubstr("Not included")));
    EXPECT_THAT(screen,
                HasSubstr("in 10% (8-13%) of the sampled time. That code has 100% (96-100%) of the loads' wait"));
    EXPECT_EQ(run.verdict(), "no");
}

TEST(BesideTheTimer, PhasesAreFoundInTimeAndEachHasATopRow) {
    const LoopSession run({chase_loop, arithmetic_loop, counter_loop}, true);
    const Json rows = run.view("phases")["rows"];
    ASSERT_EQ(rows.size(), 3U);
    for (int row = 0; const char* const name : {"chase", "arithmetic", "counter"}) {
        EXPECT_EQ(rows[row]["top_function"], name);
        EXPECT_NEAR(rows[row]["share"].get<double>(), row == 0 ? 1 : 0, 0.02);
        EXPECT_NEAR(rows[row++]["time_share"].get<double>(), 1.0 / 3, 0.02);
    }
}

TEST(BesideTheTimer, LevelsDecideWhatTheTimerAloneCannot) {
    const Loop stream{.name = "stream", .period = 2000, .latency = 200, .outcome = {Level::fill_buffer}, .stride = 8};
    const LoopSession waiting({stream}, true);
    EXPECT_EQ(view_json(waiting.profile(), "summary", {{.source = Source::timer}})["memory_bound"], "unknown");
    EXPECT_EQ(waiting.verdict(), "yes");
    EXPECT_EQ(waiting.findings(), Findings{"bandwidth stream"});

    const LoopSession prefetched({{.name = "stream", .period = 20, .latency = 32, .outcome = {Level::l2}, .stride = 8}},
                                 true);
    EXPECT_EQ(prefetched.verdict(), "no");
}

TEST(BesideTheTimer, RareMissesInALoopThatComputesDoNotMakeItMemoryBound) {
    const LoopSession run(
        {{.name = "compute", .bytes = kib, .period = 1, .latency = 300, .outcome = {Level::local_ram}}}, true);
    EXPECT_EQ(run.verdict(), "no");
}

TEST(BesideTheTimer, AWaitThatTakesNoTimeIsNoFinding) {
    EXPECT_EQ(LoopSession({lasting(chase_loop, 40), lasting(arithmetic_loop, 4000)}, true).findings(), Findings{});
}

TEST(BesideTheTimer, AStoreBoundLoopLeadsWhereItHasTheTime) {
    const Loop fill{
        .name = "fill", .kind = AccessKind::store, .period = 10'000, .outcome = {Level::l1, true}, .stride = 4096};
    const LoopSession run({lasting(fill, 2000), lasting(counter_loop, 300), lasting(chase_loop, 300)}, true);
    EXPECT_EQ(run.findings(), (Findings{"column-walk fill", "hot-access chase"}));
    EXPECT_THAT(run.view("summary")["findings"][0]["remedy"].get<std::string>(), HasSubstr("Swap the loops"));
    EXPECT_EQ(run.verdict(), "yes");
}

TEST(BesideTheTimer, WithNoSlowLoadTheTimerLeadsAndStoresKeepTheirTable) {
    const LoopSession run({arithmetic_loop, lasting(counter_loop, 200)}, true);
    const Json code = run.view("code");
    EXPECT_EQ(code["source"], "timer");
    EXPECT_EQ(code["rows"][0]["function"], "arithmetic");
    EXPECT_EQ(code["store_rows"][0]["function"], "counter");
    EXPECT_THAT(code["notes"].dump(), testing::Not(HasSubstr("Not included")));
    EXPECT_EQ(run.view("levels")["rows"][0]["stores"], 200);
}

TEST(BesideTheTimer, TheTimersFindingsStandWhereTheHardwareSawNothing) {
    const Loop columns{.name = "columns", .stride = 4096};
    EXPECT_EQ(LoopSession({columns, lasting(chase_loop, 200)}, true).findings(),
              (Findings{"column-walk columns", "hot-access chase"}));
}

TEST(TheTimerAlone, AFewStraySamplesDoNotAddTheirWholeObjectToASmallTree) {
    SessionBuilder builder;
    const Id site = builder.site({{"search", "/src/app.c", 1}});
    const Id nodes = builder.variable("nodes", mib, 8 * kib);
    const Id stray = builder.variable("stray", 16 * mib, 64 * mib);
    builder.writer().add(Usage{.id = site, .follows_links = true});
    std::mt19937_64 random(1);
    for (std::uint64_t step = 0; step < 1000; ++step) {
        const bool is_stray = step % 200 == 0;
        builder.sample({step * millisecond, site, is_stray ? stray : nodes,
                        is_stray ? 16 * mib + random() % (64 * mib) : mib + random() % (8 * kib)});
    }
    const Json summary = view_json(*builder.finish(), "summary");
    EXPECT_EQ(summary["memory_bound"], "no");
    EXPECT_EQ(summary["findings"], Json::array());
}

TEST(WithNoTimer, TheVerdictSetsTheWaitAgainstTheRunningTime) {
    const auto verdict = [](std::uint64_t period, Level level, Source source) {
        return LoopSession(
                   {{.name = "f", .period = period, .latency = 300, .outcome = {level}}, lasting(counter_loop, 200)},
                   false, source)
            .verdict();
    };
    // Of 3.6 million cycles for each sample, a period of 1,200 waits for a tenth.
    EXPECT_EQ(verdict(1200, Level::local_ram, Source::pebs), "yes");
    EXPECT_EQ(verdict(120, Level::local_ram, Source::pebs), "unknown");
    EXPECT_EQ(verdict(1, Level::local_ram, Source::pebs), "no");
    EXPECT_EQ(verdict(1200, Level::l1, Source::pebs), "no");
    EXPECT_EQ(verdict(1200, Level::local_ram, Source::ibs), "unknown");
    EXPECT_EQ(verdict(12'000, Level::local_ram, Source::ibs), "yes");
}

TEST(WithNoTimer, TimeAsleepIsNotRunningTime) {
    Loop slow_chase = lasting(chase_loop, 200);
    slow_chase.period = 2000;
    EXPECT_EQ(LoopSession({slow_chase, lasting(arithmetic_loop, 100'000), lasting(counter_loop, 200)}, false).verdict(),
              "yes");
}

TEST(WithNoTimer, ABusyCounterDoesNotHideThatTheRunWaitsForStores) {
    const Loop fill{.name = "fill", .kind = AccessKind::store, .period = 2000, .outcome = {Level::l1, true}};
    const Loop reads{
        .name = "reads", .bytes = 64, .milliseconds = 100, .period = 50, .latency = 35, .outcome = {Level::l1}};
    const LoopSession run({fill, lasting(counter_loop, 100), reads}, false);
    EXPECT_EQ(run.verdict(), "unknown");
    EXPECT_EQ(run.findings(), (Findings{"slow-stores fill", "slow-access reads"}));
}

TEST(WithNoTimer, TimeThatMayBeSleepCannotMakeAWaitNegligible) {
    const Loop sleep = lasting(arithmetic_loop, 1'000'000);
    EXPECT_EQ(LoopSession({lasting(chase_loop, 100), sleep, lasting(chase_loop, 100)}, false).verdict(), "unknown");
}

TEST(WithNoTimer, LatenciesWithoutLevelsStillGiveAVerdict) {
    Loop unplaced = chase_loop;
    unplaced.outcome = {};
    EXPECT_EQ(LoopSession({unplaced}, false).verdict(), "yes");
    unplaced.latency = 60;
    EXPECT_EQ(LoopSession({unplaced}, false).verdict(), "unknown");
}

TEST(WithNoTimer, IbsLoadsThatAllHitL1AreNotMemoryBound) {
    EXPECT_EQ(LoopSession({{.name = "sum", .period = 5000, .outcome = {Level::l1}}, counter_loop}, false, Source::ibs)
                  .verdict(),
              "no");
}

TEST(WithNoTimer, LinesFromOtherCoresGetNoAdviceToShrinkTheData) {
    const LoopSession run({{.name = "consume",
                            .bytes = 64,
                            .period = 5000,
                            .latency = 120,
                            .outcome = {.level = Level::l3, .hitm = true}}},
                          false);
    EXPECT_EQ(run.findings(), Findings{"slow-access consume"});
    EXPECT_THAT(first_screen(run.profile()), HasSubstr("written by another core"));
}

TEST(WithNoTimer, LoadsWithoutLatenciesAreStillNeverAddedToStores) {
    const LoopSession run({{.name = "reads", .period = 10, .outcome = {Level::l2}}, counter_loop}, false);
    const Json code = run.view("code");
    EXPECT_EQ(code["unit"], "accesses");
    EXPECT_EQ((Json{code["rows"][0]["function"], code["rows"][0]["amount"], code["rows"][1]["amount"]}),
              (Json{"reads", 10'000.0, 0.0}));
}

TEST(WithNoTimer, AStoreBoundLoopIsOnTheFirstScreenBehindManyBusierOnes) {
    std::vector<Loop> loops(7, lasting(counter_loop, 100));
    loops.push_back({.name = "fill", .kind = AccessKind::store, .period = 1000, .outcome = {Level::l1, true}});
    loops.push_back(chase_loop);
    const LoopSession run(loops, false);
    EXPECT_THAT(first_screen(run.profile()), testing::ContainsRegex("\nStores\n.*100.0%.*fill +app.c:8"));
    EXPECT_EQ(run.findings(), (Findings{"hot-access chase", "slow-stores fill"}));
}

TEST(WithNoTimer, FalseSharingByStoresAloneIsFound) {
    SessionBuilder builder;
    builder.writer().add(Stream{.id = 1, .source = Source::pebs, .unit = Unit::accesses});
    const Id counters = builder.variable("counters", 0x10000, 64);
    const Id table = builder.variable("table", 0x20000, 64);
    const Id load = builder.site({}, AccessKind::load);
    const Id store = builder.site({}, AccessKind::store);
    for (std::uint64_t step = 0; step < 200; ++step) {
        const auto thread = static_cast<Id>(1 + step % 2);
        builder.sample({step * millisecond, store, counters, 0x10000 + 8 * thread, 1000, thread, 1, 0, 0,
                        Outcome{Level::l1, true}.pack()});
        builder.sample({step * millisecond, load, table, 0x20000, 10, 1, 1, 0, 5, Outcome{Level::l1}.pack()});
    }
    const Json findings = view_json(*builder.finish(), "summary")["findings"];
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0]["kind"], "false-sharing");
}

TEST(Wait, FoldedStacksFollowIt) {
    const LoopSession run({chase_loop, counter_loop}, true);
    std::ostringstream out;
    write_folded(out, run.profile(), {}, FoldedView::code, {});
    EXPECT_EQ(out.str(), "app;chase 1000\n");
    EXPECT_THAT([&] { write_folded(out, run.profile(), {.function = "counter"}, FoldedView::code, {}); },
                testing::ThrowsMessage<Error>(HasSubstr("--kind store")));
}

TEST(Wait, TheSourceViewAlsoShowsLinesThatHaveOnlyTimeOrStores) {
    const Json rows = LoopSession({chase_loop, arithmetic_loop, counter_loop}, true).view("source")["rows"];
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_EQ((Json{rows[1]["line"], rows[1]["share"], rows[1]["time_s"]}), (Json{2, 0.0, 1.0}));
}

Diff diff_of(const LoopSession& before, const LoopSession& after, std::optional<Metric> metric = {}) {
    const auto open = [](const std::vector<RunFile>& files, const Job& /*job*/) {
        return std::make_shared<const Profile>(File::open(files.front().path), "run");
    };
    return diff_sessions({before.path()}, {after.path()}, {.metric = metric}, {}, open, {});
}

TEST(Wait, DiffFollowsItAndFallsBackToTimeBetweenUnlikeMachines) {
    Loop mended = lasting(chase_loop, 500);
    mended.latency = 60;
    // Stores that have latencies must not hide the change.
    Loop timed_counter = counter_loop;
    timed_counter.latency = 5;
    const LoopSession before({chase_loop, timed_counter}, true);
    const LoopSession after({mended, timed_counter}, true);
    const Diff wait = diff_of(before, after);
    EXPECT_EQ(wait.unit, CostUnit::cycles);
    EXPECT_DOUBLE_EQ(wait.total.after / wait.total.before, 0.1);
    EXPECT_TRUE(wait.total.is_significant);

    Loop unsampled = lasting(chase_loop, 500);
    unsampled.period = 0;
    const LoopSession on_amd({mended, timed_counter}, true, Source::ibs);
    const LoopSession in_a_vm({unsampled, arithmetic_loop}, true);
    for (const Diff& time : {diff_of(before, after, Metric::time), diff_of(before, on_amd), diff_of(before, in_a_vm)}) {
        EXPECT_EQ(time.unit, CostUnit::seconds);
        EXPECT_NEAR(time.total.after / time.total.before, 0.75, 1e-9);
    }
    EXPECT_EQ(diff_of(in_a_vm, before).unit, CostUnit::seconds);
    EXPECT_THAT([&] { diff_of(before, in_a_vm, Metric::wait); },
                testing::ThrowsMessage<Error>(HasSubstr("no latencies")));
}

TEST(Wait, AChangeThatLeavesNoSlowLoadRemovesAllOfIt) {
    const Loop cached_chase{.name = "chase", .period = 5000, .outcome = {Level::l1}};
    for (const auto& [source, mended] :
         {std::pair(Source::ibs, cached_chase), std::pair(Source::pebs, arithmetic_loop)}) {
        const LoopSession before({chase_loop, counter_loop}, false, source);
        const LoopSession after({mended, counter_loop}, false, source);
        for (const Diff& diff : {diff_of(before, after), diff_of(before, after, Metric::time)}) {
            EXPECT_EQ(std::tuple(diff.unit, diff.total.after, diff.total.is_significant),
                      std::tuple(CostUnit::cycles, 0.0, true));
        }
        EXPECT_EQ(diff_of(after, before).total.after, 1000.0 * 5000 * 300);
    }
}

} // namespace
} // namespace memsample::test
