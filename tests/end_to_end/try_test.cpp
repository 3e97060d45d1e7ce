// What `memsample try` does and says. How much its changes gain is for the benchmarks.

#include "end_to_end/agent_fixture.hpp"
#include "support/units.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <set>

namespace memsample::test {
namespace {

using testing::Not;

bool has_huge_pages_on_request() {
    return run({"cat", "/sys/kernel/mm/transparent_hugepage/enabled"}).out.find("[madvise]") != std::string::npos;
}

class Try : public AgentTest {
protected:
    Words try_command(const Words& changes, const Words& command, const Words& options = {}) const {
        Words words = Words{program, "try", "--runs", "2", "--format", "json"} + options;
        for (const std::string& change : changes) {
            words = words + Words{"--change", change};
        }
        return words + Words{"--"} + command;
    }

    /// Returns the rows.
    Json attempt(const Words& changes, const Words& command, const Words& options = {}, int status = 0) {
        result = run(try_command(changes, command, options), {folder.path()});
        EXPECT_EQ(result.status, status) << result.err;
        return Json::parse(result.out)["rows"];
    }

    /// The facts that held in the changed runs, and in no other.
    std::string placed_by(const std::string& change, const Words& arguments = {}) {
        fs::remove(folder / "placements.txt");
        const Json row = attempt({change}, Words{placements} + arguments)[0];
        EXPECT_EQ(row["pairs"], 2) << row;
        const Words lines = split(trim(read_file(folder / "placements.txt") + "."), '\n');
        // The last pair starts with its changed run.
        const std::string& control = lines.at(lines.size() - 2);
        Words facts = split(lines.at(lines.size() - 3), ' ');
        std::erase_if(facts,
                      [&](const std::string& fact) { return fact.empty() || control.find(fact) != std::string::npos; });
        return join(facts, " ");
    }

    static std::string site(const std::string& marker) {
        return "@placements.cpp:" + std::to_string(marked_line("changes/placements.cpp", marker));
    }

    static void expect_not_applied(const Json& row, const std::string& reason) {
        EXPECT_EQ(row["result"], "not applied");
        EXPECT_THAT(row["remark"].dump(), HasSubstr(reason));
        EXPECT_TRUE(row["speedup"].is_null() && row["significant"].is_null() && row["recipe"].is_null()) << row;
    }

    Result result;
    std::string placements = built("tests/workloads/placements");
    std::string gains = built("tests/workloads/gains");
};

class TryHugePages : public Try {
protected:
    void SetUp() override {
        Try::SetUp();
        if (!has_huge_pages_on_request()) {
            GTEST_SKIP() << "transparent huge pages are not set to madvise";
        }
    }
};

TEST_F(Try, AChangeReachesItsSitesBlocksAndNoOthers) {
    EXPECT_EQ(placed_by("align=256" + site("small")), "small-aligned");
    EXPECT_EQ(placed_by("pool" + site("other")), "other-adjacent");
    EXPECT_EQ(placed_by("stagger" + site("large")), "large-staggered");
}

TEST_F(Try, ASiteIsFoundBehindOperatorNewAndTheStandardLibrary) {
    EXPECT_EQ(placed_by("pool" + site("nodes")), "nodes-adjacent");
}

TEST_F(Try, ASiteThatSamplingMissesIsFound) {
    EXPECT_EQ(placed_by("align=1M" + site("rare"), {"rare"}), "rare-aligned");
}

TEST_F(Try, TheCallersOfAWrapperAreToldApart) {
    EXPECT_EQ(placed_by("align=256@*via*for_one_caller*"), "first-aligned");
    EXPECT_EQ(placed_by("align=256@through_wrapper"), "first-aligned second-aligned");
}

TEST_F(Try, WithNoSiteAChangeIsForAll) {
    EXPECT_EQ(placed_by("align=256"),
              "small-aligned other-aligned large-aligned nodes-aligned first-aligned second-aligned");
    EXPECT_EQ(placed_by("stagger"), "large-staggered");
}

TEST_F(TryHugePages, ReachBlocksMappingsVariablesAndHeaps) {
    EXPECT_EQ(placed_by("huge-pages", {"huge"}),
              "block-huge zeros-huge mapped-huge variable-huge other-huge heap-huge thread-huge");
}

TEST_F(TryHugePages, ReachOnlyTheirSite) {
    for (const std::string name : {"block", "zeros", "mapped"}) {
        EXPECT_EQ(placed_by("huge-pages" + site(name), {"huge"}), name + "-huge");
    }
    EXPECT_EQ(placed_by("huge-pages" + site("filler"), {"huge"}), "heap-huge thread-huge");
    EXPECT_EQ(placed_by("huge-pages@large_variable", {"huge"}), "variable-huge");
}

TEST_F(TryHugePages, ThatTheProgramNeverGetsAreNoResult) {
    expect_not_applied(attempt({"huge-pages"}, {placements, "refusing"})[0], "got no huge pages");
    const Result disabled = run(try_command({"huge-pages"}, {"true"}),
                                {folder.path(), {}, [] { ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }});
    expect_not_applied(Json::parse(disabled.out)["rows"][0], "No huge pages are to be had");
}

TEST_F(Try, AChangeThatCannotBeAppliedSaysWhy) {
    const Json rows = attempt({"pool@nowhere.c:1", "pool" + site("large"), "stagger" + site("small"),
                               "allocator=nothing-of-the-kind", "allocator=libm.so.6"},
                              {placements});
    expect_not_applied(rows[0], "never reached");
    expect_not_applied(rows[1], "up to 4 KiB");
    expect_not_applied(rows[2], "4 KiB or more");
    expect_not_applied(rows[3], "no library");
    expect_not_applied(rows[4], "No process took its malloc");
    expect_not_applied(attempt({"align=64@large_variable"}, {placements, "huge"})[0], "is a variable");
}

TEST_F(Try, ASiteOfTheRecordingMayNotBeReachedByTheCommand) {
    ASSERT_EQ(record({placements}).status, 0);
    expect_not_applied(attempt({"pool" + site("small")}, {placements, "huge"}, {"--from", session})[0],
                       "never reached");
}

TEST_F(Try, ARecordingOfAnotherBuildIsRefused) {
    fs::copy(placements, folder / "app");
    ASSERT_EQ(record({"./app"}).status, 0);
    fs::copy(gains, folder / "app", fs::copy_options::overwrite_existing);
    expect_not_applied(attempt({"pool" + site("small")}, {"./app", "compute"}, {"--from", session})[0],
                       "has changed since");
}

TEST_F(Try, AStaticProgramCannotBeChanged) {
    shell("echo 'int main(){}' | cc -static -xc - -o app");
    expect_not_applied(attempt({"align=64"}, {"./app"})[0], "statically linked");
}

TEST_F(Try, AScriptAroundAStaticProgramIsNeverNoGain) {
    shell("echo 'int main(){}' | cc -static -xc - -o app");
    const Json row = attempt({"align=64"}, {"sh", "-c", "./app; true"})[0];
    EXPECT_NE(row["result"], "no gain");
    EXPECT_THAT(row["remark"].dump(), HasSubstr("may not have reached app"));
}

TEST_F(Try, AChangeFollowsExecThroughAnEmptyEnvironment) {
    attempt({"stagger"}, {"sh", "-c", "env -i \"$0\"; true", placements});
    EXPECT_THAT(read_file(folder / "placements.txt"), HasSubstr("large-staggered"));
}

TEST_F(Try, ItRunsNoMoreOftenThanItSaidFirst) {
    const Json rows = attempt({"align=64", "align=128"}, {"sh", "-c", "echo >> runs"});
    EXPECT_THAT(split(result.err, '\n').front(), HasSubstr("at most 11 times"));
    EXPECT_EQ(read_file(folder / "runs").size(), 11);
    EXPECT_THAT(result.err, HasSubstr("align=128: pair 2 of at most 2"));
    for (const Json& row : rows) {
        EXPECT_EQ(row["same_output"], true);
        EXPECT_LT(row["speedup_low"], row["speedup"]);
        EXPECT_GT(row["speedup_high"], row["speedup"]);
        EXPECT_THAT(row["recipe"].dump(), HasSubstr("aligned_alloc"));
    }
}

TEST_F(Try, PeakMemoryIsTheProgramsOwn) {
    const Json row = attempt({"align=4K" + site("filler")}, {placements, "huge"})[0];
    // It has five pieces of 8 MiB and two heaps of as much, whose 32,768 blocks then take a page each.
    EXPECT_NEAR(row["control_peak_rss_bytes"].get<double>(), 60.0 * mib, 8.0 * mib);
    EXPECT_GT(row["peak_rss_bytes"], 160 * mib);
    EXPECT_THAT(row["recipe"].dump(), HasSubstr("At " + site("filler").substr(1)));
}

TEST_F(Try, OutputIsComparedUnlessItVariesByItself) {
    const std::string last_facts = "\"$0\"; tail -1 placements.txt";
    EXPECT_EQ(attempt({"stagger"}, {"sh", "-c", last_facts, placements})[0]["same_output"], false);
    EXPECT_EQ(attempt({"stagger"}, {"sh", "-c", last_facts + " >&2", placements})[0]["same_output"], false);
    EXPECT_TRUE(attempt({"align=64"}, {"sh", "-c", "echo $$"})[0]["same_output"].is_null());
    EXPECT_EQ(
        attempt({"align=64"}, {"sh", "-c", "echo $$ >&2; env | grep -v ^_; head -c 5M /dev/zero"})[0]["same_output"],
        true);
}

TEST_F(Try, EveryRunReadsTheInputFile) {
    write_file(folder / "input", "x");
    shell(shell_command(try_command({"align=64"}, {"sh", "-c", "cat >> seen"})) + " < input");
    EXPECT_EQ(read_file(folder / "seen"), "xxxxxx");
}

TEST_F(Try, AFailingRunIsReportedAndNotTimed) {
    const Words failing{"sh", "-c", "echo it went wrong >&2; exit 3"};
    const Json alone = attempt({"align=64"}, failing, {"-o", session}, 1)[0];
    EXPECT_EQ(alone["result"], "failed");
    EXPECT_TRUE(alone["speedup"].is_null());
    EXPECT_THAT(alone["remark"].dump(), HasSubstr("status 3"));
    EXPECT_THAT(result.err, HasSubstr("it went wrong"));
    EXPECT_EQ(attempt({"align=64"}, failing, {"--status", "3"})[0]["pairs"], 2);
    EXPECT_THAT(memsample(Words{"try", "--"} + failing).err, HasSubstr("status 3"));

    const Json rows =
        attempt({"stagger", "align=64"},
                {"sh", "-c", "\"$0\"; ! tail -1 placements.txt | grep -q staggered || kill -SEGV $$", placements});
    EXPECT_EQ(rows[0]["result"], "failed");
    EXPECT_EQ(rows[0]["same_output"], false);
    EXPECT_TRUE(rows[0]["speedup"].is_null());
    EXPECT_THAT(rows[0]["remark"].dump(), HasSubstr("SIGSEGV"));
    EXPECT_EQ(rows[1]["pairs"], 2);
}

TEST_F(Try, AfterCtrlCItGivesWhatItHas) {
    Subprocess trying({program, "try", "--format", "json", "--change", "align=64", "--change", "stagger", "sh", "-c",
                       "echo >> runs; test $(wc -l < runs) -lt 7 || { touch stuck; sleep 100; }"},
                      {folder.path()});
    ASSERT_TRUE(eventually([&] { return fs::exists(folder / "stuck"); }));
    ::kill(-trying.pid(), SIGINT);
    const Result ended = trying.wait();
    EXPECT_EQ(ended.status, 130);
    EXPECT_EQ(Json::parse(ended.out)["rows"][0]["pairs"], 2);
    EXPECT_EQ(Json::parse(ended.out)["rows"][1]["result"], "not run");
}

TEST_F(Try, ResultsAreSavedBesideTheRecording) {
    const Json first = attempt({"pool" + site("small")}, {placements}, {"-o", session});
    EXPECT_EQ(view("try")["rows"], first);
    EXPECT_GT(samples(), 0);
    attempt({"stagger"}, {placements}, {"--from", session, "-o", session});
    EXPECT_EQ(view("try")["rows"].size(), 2);
    EXPECT_EQ(view("summary")["complete"], true);
}

TEST_F(Try, AFindingPrintsTheCommandThatTriesIt) {
    fs::copy(gains, folder / "my gains");
    ASSERT_EQ(record({"./my gains", "list"}).status, 0);
    const std::string change = "pool@gains.c:" + std::to_string(marked_line("changes/gains.c", "nodes"));
    const Json finding = row_with({{"rows", view("summary")["findings"]}}, "kind", "pointer-chase");
    // The nodes lie in order, but between the blocks of another site, so the finding may name both.
    EXPECT_THAT(finding["change"].get<std::string>(), testing::StartsWith("pool@gains.c:"));
    EXPECT_THAT(finding["try_command"].get<std::string>(),
                testing::AllOf(testing::StartsWith("memsample try"), HasSubstr("--change " + change),
                               testing::EndsWith("-- './my gains' list")));
    EXPECT_THAT(memsample({"report", session}).out, HasSubstr("Measure it: memsample try --change pool@"));
    EXPECT_EQ(row_with({{"rows", attempt({}, {"./my gains", "list"})}}, "change", change)["pairs"], 2);
}

TEST_F(Try, WaitsWithinTheAllocatorCallForAnotherOne) {
    ASSERT_EQ(record({gains, "churn"}).status, 0);
    const Json finding = view("summary")["findings"].at(0);
    if (finding["file"].is_null()) {
        GTEST_SKIP() << "the C library has no debug info";
    }
    EXPECT_EQ(finding["change"], "allocator=mimalloc");
    EXPECT_THAT(finding["remedy"].dump(), HasSubstr("another allocator"));
}

TEST_F(Try, WithNoFindingItOnlyRecords) {
    EXPECT_EQ(attempt({}, {gains, "compute"}).size(), 0);
    EXPECT_THAT(result.out, HasSubstr("suggest no change"));
    EXPECT_THAT(result.err, Not(HasSubstr("warming up")));
}

TEST_F(Try, RecordingChangesNothing) {
    ASSERT_EQ(record({placements}).status, 0);
    EXPECT_EQ(trim(read_file(folder / "placements.txt")), "");
}

TEST_F(Try, WrongChangesAreUsageErrors) {
    for (const std::string change : {"pool", "align", "align=48", "stagger=2", "huge-pages@", "allocator=", "faster"}) {
        EXPECT_EQ(memsample({"try", "--change", change, "true"}).status, 2) << change;
    }
    EXPECT_THAT(memsample({"try", "--change", "stagger", "no-such-program"}).err, HasSubstr("command not found"));
}

/// The workload aborts if a block loses its contents, its alignment or its size, in any thread or child.
class TryTransparency : public Try, public testing::WithParamInterface<std::tuple<const char*, const char*>> {};

TEST_P(TryTransparency, BlocksKeepThePromisesOfMallocWithThreadsAndFork) {
    const std::string asked = std::get<0>(GetParam());
    const std::string change = asked == "allocator=mimalloc" ? "allocator=" + mimalloc_library() : asked;
    const std::string allocator = std::get<1>(GetParam());
    if (change.starts_with("huge-pages") && !has_huge_pages_on_request()) {
        GTEST_SKIP() << "transparent huge pages are not set to madvise";
    }
    for (const std::string& library :
         {allocator, change.starts_with("allocator=") ? change.substr(change.find('=') + 1) : ""}) {
        if (!library.empty() && !has_library(library)) {
            GTEST_SKIP() << library << " is not installed";
        }
    }
    const Words arguments = change.find("mimalloc") != std::string::npos ? Words{"gently"} : Words{};
    const Json row =
        attempt({change}, Words{"env", "LD_PRELOAD=" + allocator, built("tests/workloads/churn")} + arguments)[0];
    EXPECT_EQ(row["pairs"], 2) << row << result.err;
    EXPECT_EQ(row["same_output"], true);
}

INSTANTIATE_TEST_SUITE_P(OnGlibc, TryTransparency,
                         testing::Combine(testing::Values("huge-pages", "huge-pages@at_site", "align=128",
                                                          "align=4K@at_site", "stagger", "stagger@at_site",
                                                          "pool@at_site", "allocator=libjemalloc.so.2",
                                                          "allocator=mimalloc", "allocator=libtcmalloc_minimal.so.4"),
                                          testing::Values("")));
INSTANTIATE_TEST_SUITE_P(OnJemalloc, TryTransparency,
                         testing::Combine(testing::Values("huge-pages", "align=128", "stagger", "pool@at_site"),
                                          testing::Values("libjemalloc.so.2")));

} // namespace
} // namespace memsample::test
