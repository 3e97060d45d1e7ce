#include "end_to_end/agent_fixture.hpp"
#include "support/traces.hpp"

#include <cmath>
#include <sstream>

namespace memsample::test {
namespace {

class LongRun : public AgentTest {
protected:
    Result record_run(const Words& arguments, const Words& options) const {
        Result result = record(Words{built("tests/workloads/long_runs")} + arguments, options);
        EXPECT_EQ(result.status, 0) << result.err;
        return result;
    }

    std::vector<double> curve() const {
        std::vector<double> ratios;
        for (const Json& row : rows_of(view("reuse"))) {
            ratios.push_back(row["miss_ratio"]);
        }
        return ratios;
    }

    /// By their paths from `root` on.
    std::map<std::string, std::array<std::uint64_t, 2>> calls_under(const std::string& root,
                                                                    const Words& options = {}) const {
        std::map<std::string, std::array<std::uint64_t, 2>> calls;
        for (const Json& row : rows_of(view("calls", options))) {
            const std::string path = row["path"];
            if (const std::size_t at = path.find(";main;" + root); at != std::string::npos) {
                calls[path.substr(at + 6)] = {row["calls"], row["accesses"]};
            }
        }
        return calls;
    }
};

TEST_F(LongRun, AStencilsTraceIsTinyAndItsAddressesAreExact) {
    record_run({"stencil", "16"}, {"--trace"});
    const Profile profile(File::open(session), session);
    EXPECT_LT(ratio(profile.session().file().file_size(), profile.session().sample_count()), 0.01);
    std::map<Id, std::vector<std::uint64_t>> by_site;
    for (const TracedAccess& access :
         read_trace(profile, {.function = "stencil", .kind = AccessKind::store}, 3'000'000)) {
        by_site[access.site].push_back(access.address);
    }
    ASSERT_FALSE(by_site.empty());
    const auto& stores =
        std::ranges::max_element(by_site, {}, [](const auto& site) { return site.second.size(); })->second;
    ASSERT_GT(stores.size(), 2 * 498 * 498);
    for (std::size_t index = 0; index < std::size_t{498} * 498; ++index) {
        ASSERT_EQ(stores[index] - stores[0], 8 * (index / 498 * 500 + index % 498));
    }
}

TEST_F(LongRun, AnApproximateGatherIsSmallAndRegeneratesAlike) {
    record_run({"gather", "1500000"}, {"--trace"});
    const std::uint64_t exact_size = fs::file_size(session);
    const std::vector<double> truth = curve();
    record_run({"gather", "1500000"}, {"--approximate"});
    EXPECT_LT(30 * fs::file_size(session), exact_size);
    EXPECT_EQ(exact_stream()["reduction"], "approximate");
    const Result regenerated = memsample({"dump", session, "--format", "din"});
    EXPECT_THAT(regenerated.err, HasSubstr("synthetic"));
    Accesses accesses;
    std::istringstream lines(regenerated.out);
    for (TracedAccess access; lines >> std::hex >> access.site >> access.address;) {
        accesses.push_back(access);
    }
    ASSERT_GT(accesses.size(), 1'500'000U);
    const std::vector<double> regenerated_curve = simulate_lru(accesses);
    ASSERT_FALSE(regenerated_curve.empty());
    for (std::size_t size = 0; const double simulated : regenerated_curve) {
        EXPECT_NEAR(simulated, truth.at(2 * size++), 0.02);
    }
    shell(
        fmt::format("{} dump s.msample --seed 7 --function gather --kind load | grep -m1 ',1$'", shell_quote(program)));
}

class ShapedSolver : public LongRun, public testing::WithParamInterface<const char*> {};

TEST_P(ShapedSolver, HasTheFullTracesCurveWithinItsRange) {
    if (is_sanitized) {
        GTEST_SKIP() << "a recorder built with ASan is too slow to trace a whole iteration in its time limit";
    }
    // It takes some hundreds of samples to show a drift.
    const Words solver{built("tests/workloads/solvers"), GetParam(),
                       std::string(GetParam()) == "drifting" ? "80" : "30"};
    ASSERT_EQ(record(solver, {"--trace"}).status, 0);
    const std::vector<double> truth = curve();
    ASSERT_EQ(record(solver, {"--trace", "--representative"}).status, 0);
    EXPECT_EQ(exact_stream()["reduction"], "representative");
    const Json report = view("reuse");
    // From 4 KiB to 3 MiB. At the larger of these, all the misses are of the outer kernel.
    for (std::size_t size = 0; size < 20; ++size) {
        const Json& point = report["rows"].at(size);
        EXPECT_NEAR(point["miss_ratio"], truth.at(size), 0.03) << size;
        EXPECT_LE(point["miss_ratio_low"], truth.at(size) + 0.01) << size;
        EXPECT_GE(point["miss_ratio_high"], truth.at(size) - 0.01) << size;
    }
}

INSTANTIATE_TEST_SUITE_P(LongRun, ShapedSolver, testing::Values("nested", "uneven", "drifting"));

TEST_F(LongRun, RepresentativeWindowsAvoidSlowedIterationsAndCatchALatePhase) {
    if (is_sanitized) {
        GTEST_SKIP() << "a recorder built with ASan is too slow to trace enough iterations in its time limit";
    }
    const Result result = record_run({"slowed-solver", "900", "30000", "2500"}, {"--trace", "--representative"});
    const Profile profile(File::open(session), session);
    std::vector<Range> slowed;
    std::istringstream lines(result.out);
    std::string word;
    for (double start = 0, end = 0; lines >> word >> start >> end;) {
        slowed.push_back({static_cast<std::uint64_t>(start * 1e9), static_cast<std::uint64_t>(end * 1e9)});
    }
    ASSERT_EQ(slowed.size(), 300);
    std::array<std::uint64_t, 2> iterations{};
    for (const DetailWindow& window : profile.tables().windows) {
        iterations.at(window.start > slowed.back().end ? 1 : 0) += window.iterations;
        for (const Range& sleep : window.iterations != 0 ? slowed : std::vector<Range>()) {
            EXPECT_FALSE(sleep.contains((window.start + window.end) / 2) ||
                         (window.start < sleep.begin && window.end > sleep.end));
        }
    }
    EXPECT_GT(iterations[0], 0);
    EXPECT_GT(iterations[1], 0);
    const Json code = view("code", {"--by", "function"});
    EXPECT_EQ(code["reduction"], "representative");
    // An iteration makes 19 accesses for a row, and a sweep 2 or 3 for an element.
    const Json solver = row_with(code, "function", "iterate");
    EXPECT_NEAR(std::log(solver["amount"].get<double>() / (900 * 30000 * 19.0)), 0, 1.2);
    EXPECT_LT(solver["share_low"], solver["share_high"]);
    EXPECT_GT(row_with(code, "function", "smooth")["share"], 0.1);
    EXPECT_EQ(view("heatmap")["source"], "timer");
}

TEST_F(LongRun, ARunWithNoPeriodHasWindowsAndAShortOneIsKeptWhole) {
    record_run({"gather", "3000000"}, {"--trace"});
    const std::vector<double> truth = curve();
    record_run({"gather", "1000000000"}, {"--trace", "--representative"});
    EXPECT_GT(view("summary")["windows"].size(), 2);
    const std::vector<double> windowed = curve();
    EXPECT_GT(windowed.size(), truth.size() / 2);
    for (std::size_t size = 0; const double missed : windowed) {
        EXPECT_NEAR(missed, truth.at(size++), 0.03);
    }
    record_run({"calls", "10"}, {"--trace", "--representative"});
    EXPECT_EQ(exact_stream()["reduction"], "none");
    EXPECT_EQ(calls_under("iterate")["iterate;step"][0], 500);
}

TEST_F(LongRun, ThinnedSamplesStillCoverTheRun) {
    const double share_by_stopwatch =
        std::stod(record_run({"solver", "5000", "100000", "2000"}, {"--representative"}).out);
    const Json summary = view("summary");
    EXPECT_GE(summary["windows"].size(), 2);
    EXPECT_NEAR(summary["sampled_s"].get<double>() / summary["user_s"].get<double>(), 1, 0.25);
    EXPECT_LT(summary["rows"][0]["samples"], summary["sampled_s"].get<double>() * 2000 * 0.8);
    const double share = row_with(view("code", {"--by", "function"}), "function", "smooth")["share"];
    EXPECT_NEAR(share / share_by_stopwatch, 1, 0.25);
}

TEST_F(LongRun, CallsAreCountedExactlyOrWithinTheTolerance) {
    record_run({"calls", "200"}, {"--trace"});
    auto calls = calls_under("iterate");
    EXPECT_EQ(calls["iterate;step"][0], 10'000);
    EXPECT_THAT(calls["iterate;step;leaf"], testing::ElementsAre(20'000, 10'000 * (101 + 21)));
    EXPECT_THAT(calls["iterate;jumper;leaf"], testing::ElementsAre(200, 200 * 8));
    record_run({"calls", "200", "5"}, {"--trace"});
    const Words roughly{"--tolerance", "5"};
    EXPECT_NEAR(
        ratio(calls_under("iterate", roughly)["iterate;step;leaf"][1], calls_under("iterate")["iterate;step;leaf"][1]),
        1, 0.05);
    EXPECT_LT(3 * view("calls", roughly)["nodes"].get<int>(), view("calls")["nodes"].get<int>());
}

TEST_F(LongRun, TheCallTreeFollowsJumpsExceptionsSignalsAndDeepRecursion) {
    record_run({"unusual-calls"}, {"--trace"});
    auto calls = calls_under("unusual_calls");
    for (const auto& [path, count] :
         std::map<std::string, int>{{"jumper", 7}, {"with_longjmp", 11}, {"with_exception", 13}}) {
        EXPECT_THAT(calls["unusual_calls;" + path + ";leaf"], testing::ElementsAre(10, 10 * (count + 1))) << path;
    }
    EXPECT_THAT(calls["unusual_calls;leaf"], testing::ElementsAre(10, 10 * 4));
    EXPECT_EQ(calls["unusual_calls;dive;dive;dive"][0], 10);
    EXPECT_EQ(
        std::ranges::count_if(
            calls, [](const auto& call) { return call.first.ends_with(";handler;leaf") && call.second[0] == 10; }),
        1);
}

TEST_F(LongRun, WhatCannotWorkSaysWhy) {
    EXPECT_THAT(memsample({"record", "--approximate", "--representative", "true"}).err, HasSubstr("don't go together"));
    EXPECT_THAT(memsample({"record", "--approximate", "--reuse", "true"}).err, HasSubstr("don't go together"));
    record_run({"calls", "1"}, {"--trace-function", "leaf"});
    EXPECT_THAT(memsample({"report", session, "--view", "calls"}).out, HasSubstr("only a part was traced"));
    EXPECT_THAT(memsample({"report", session, "--view", "code", "--tolerance", "5"}).err, HasSubstr("calls view"));
    record_run({"calls", "1"}, {});
    EXPECT_THAT(memsample({"report", session, "--view", "calls"}).out, HasSubstr("needs call chains"));
}

} // namespace
} // namespace memsample::test
