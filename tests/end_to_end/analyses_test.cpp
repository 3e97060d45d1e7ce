#include "end_to_end/cli_fixture.hpp"
#include "support/units.hpp"

namespace memsample::test {
namespace {

using Analyses = RecordTest;

TEST_F(Analyses, ThreeAlternatingPhasesAreFoundWhereTheProgramSaysTheyStart) {
    const Words starts = split(trim(record({behaviours, "cycle", "3", "300", "300", "300"}).out), '\n');
    const Json rows = view("phases")["rows"];
    ASSERT_EQ(rows.size(), 9U) << rows.dump(1);
    for (std::size_t index = 2; index < rows.size(); ++index) {
        EXPECT_EQ(rows[index]["phase"], index % 3 + 1);
        EXPECT_NEAR(rows[index]["start_s"].get<double>() - rows[1]["start_s"].get<double>(),
                    std::stod(starts[index]) - std::stod(starts[1]), 0.05);
    }
    EXPECT_EQ(view("code", {"--phase", "2"})["rows"][0]["function"], rows[1]["top_function"].get<std::string>());
}

TEST_F(Analyses, ASolversPeriodIsFound) {
    record({behaviours, "cycle", "25", "50", "30", "20"});
    EXPECT_NEAR(view("phases")["period_s"].get<double>(), 0.1, 0.002);
}

TEST_F(Analyses, AGatherIsOnePhaseWhoseCurveFallsAtItsSize) {
    record({kernels, "1", "gather"});
    // Filling its array may be a phase before it.
    const Json stretches = view("phases")["rows"];
    EXPECT_LE(stretches.size(), 2U);
    EXPECT_GT(stretches.back()["duration_s"], 0.9);
    const Json reuse = view("reuse");
    EXPECT_EQ(reuse["method"], "estimated");
    const Json curve = rows_of(reuse);
    EXPECT_LE(curve.front()["cache_bytes"], 16 * mib);
    EXPECT_GE(curve.back()["cache_bytes"], 128 * mib);
    for (const Json& row : curve) {
        EXPECT_TRUE(row["cache_bytes"] > 16 * mib || row["miss_ratio"] > 0.65) << row;
        EXPECT_TRUE(row["cache_bytes"] < 128 * mib || row["miss_ratio"] < 0.01) << row;
    }
}

TEST_F(Analyses, SourceFollowsItsFilesWhenTheyMove) {
    shell("mkdir old; cp \"$src/table.c\" old; cc -O2 -g old/table.c -o app");
    record({"./app"});
    fs::rename(folder / "old", folder / "new");
    EXPECT_THAT(view("source")["notes"].dump(), HasSubstr("--source-map"));
    const Json row = row_with(view("source", {"--source-map", folder / "old/=" + folder / "new"}), "text", "/* hot */");
    EXPECT_EQ(row["line"], marked_line("table.c", "hot"));
    EXPECT_GT(row["share"], 0.3);
}

TEST_F(Analyses, OverheadComparesModesAndOtherToolsAndSavesASession) {
    const std::string tool = R"(sh -c 'head -c 5000 /dev/zero >tool.out; sleep 0.5; exec "$@"' sh)";
    const Result result = memsample({"overhead", "--runs", "2", "--modes", "timer@1k,faults", "--against", tool,
                                     "--against", "false", "-o", session, "--format", "json", "--", "sh", "-c",
                                     "date +%N >own.out; exec \"$0\" 0.1 small", kernels});
    ASSERT_EQ(result.status, 0) << result.err;
    const Json rows = Json::parse(result.out)["rows"];
    ASSERT_EQ(rows.size(), 5U);
    EXPECT_EQ(rows[0]["slowdown"], 1.0);
    EXPECT_NEAR(rows[1]["rate_hz"].get<double>(), 1000, 300);
    EXPECT_EQ(rows[3]["file_bytes"], 5000);
    EXPECT_GE(rows[3]["time_s"], 0.5);
    EXPECT_TRUE(rows[4]["slowdown"].is_null());
    EXPECT_EQ(view("overhead")["rows"], rows);
    EXPECT_EQ(view("objects")["rows"][0]["name"], "small_table");
    EXPECT_THAT(memsample({"overhead", "--against", "no-such-tool", "--modes", "native", "true"}).err,
                HasSubstr("no-such-tool: command not found"));
}

using OldSessions = CliTest;

TEST_F(OldSessions, EveryFixtureOpensWhole) {
    const std::map<std::string, std::string> top_objects{{"v1-timer.msample", "hot_table"},
                                                         {"v1-import.msample", "hot_table"},
                                                         {"v1-overhead.msample", "hot_table"},
                                                         {"v1-reuse.msample", "table"},
                                                         {"v1-rotated.msample", "spin_table"},
                                                         {"v1-rank.msample", "grid"},
                                                         {"v1-pebs.msample", "[anonymous at 0x10000000]"},
                                                         {"v2-trace.msample", "cells"},
                                                         {"v3-trace.msample", "cells"},
                                                         {"v2-excerpts.msample", "table"},
                                                         {"v2-experiments.msample", "global_table"},
                                                         {"v2-approximate.msample", "gather (long_runs.cpp:61)"},
                                                         {"v2-representative.msample", "stencil (long_runs.cpp:32)"},
                                                         {"v1-heap.msample", "make_node (blocks.c:54)"}};
    EXPECT_EQ(std::ranges::distance(fs::directory_iterator(source("tests/fixtures"))), std::ssize(top_objects));
    for (const auto& [name, top_object] : top_objects) {
        session = source("tests/fixtures/" + name);
        EXPECT_EQ(view("summary")["complete"], true) << session;
        EXPECT_THAT(view("objects")["rows"][0]["name"], testing::EndsWith(top_object));
        EXPECT_EQ(view("overhead")["rows"].empty(), !session.ends_with("overhead.msample"));
    }
    for (const std::string name : {"v2-trace.msample", "v3-trace.msample"}) {
        // The code that is inlined there reads 500 cells.
        session = source("tests/fixtures/" + name);
        EXPECT_EQ(view("code", {"--by", "function", "--function", "sum"})["rows"][0]["amount"], 500) << name;
    }
    session = source("tests/fixtures/v2-excerpts.msample");
    EXPECT_EQ(view("pattern", {"--object", "ring"})["rows"].size(), 1024U);
    session = source("tests/fixtures/v2-experiments.msample");
    EXPECT_EQ(view("try")["rows"][0]["pairs"], 3);
    EXPECT_EQ(view("try")["rows"][1]["result"], "not applied");
    EXPECT_NEAR(view("objects")["rows"][0]["touched_bytes"].get<double>(), 64 << 20, 1 << 20);
}

} // namespace
} // namespace memsample::test
