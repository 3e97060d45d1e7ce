#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

class DiffCommand : public AgentTest {
protected:
    void record_as(const std::string& name, const Words& command, const Words& options = {}) {
        session = folder / name;
        fs::create_directories(fs::path(session).parent_path());
        ASSERT_EQ(record(command, options).status, 0);
    }

    void build_versions() const {
        shell("cc -O2 -g $src/edited.c -o old; (echo; echo; echo; cat $src/edited.c) > moved.c; cc -O2 -g -DFIXED "
              "moved.c -o new");
    }

    Json diff(const Words& arguments) const {
        return Json::parse(memsample(Words{"diff", "--format", "json"} + arguments).out);
    }
};

TEST_F(DiffCommand, MissesOfTracesAreExactAcrossARebuildAndGate) {
    constexpr double cells = 512 * 512;
    build_versions();
    record_as("old.msample", {"./old", "2"}, {"--trace"});
    record_as("again.msample", {"./old", "2"}, {"--trace"});
    record_as("new.msample", {"./new", "2"}, {"--trace"});
    const Words fix{"old.msample", "new.msample", "--cache", "16K"};

    // Down a column every access misses, and along a row one in eight.
    const Json walk = row_with(diff(fix), "name", "walk");
    EXPECT_NEAR(walk["before"].get<double>(), 2 * cells, 10);
    EXPECT_NEAR(walk["after"].get<double>(), 2 * cells / 8, 10);
    EXPECT_EQ(walk["significant"], true);
    EXPECT_EQ(row_with(diff(fix), "name", "fill")["significant"], false);
    const Json objects = diff(fix + Words{"--view", "objects"})["rows"];
    EXPECT_NEAR(objects[0]["change"].get<double>(), 3.0 / 17 - 1, 0.001);
    EXPECT_NEAR(objects[1]["change"].get<double>(), 0, 0.001);
    EXPECT_EQ(diff(fix + Words{"--view", "fields"})["rows"][0]["name"], "cell.value");
    const Json curve = diff(fix + Words{"--view", "reuse"});
    EXPECT_EQ(row_with(curve, "name", "16 KiB")["significant"], true);
    EXPECT_EQ(row_with(curve, "name", "256 KiB")["significant"], false);

    const auto gate = [&](const std::string& before, const std::string& after) {
        return memsample({"diff", before + ".msample", after + ".msample", "--metric", "misses", "--cache", "16K",
                          "--fail-above", "2%"})
            .status;
    };
    EXPECT_EQ(gate("old", "again"), 0);
    EXPECT_EQ(gate("old", "new"), 0);
    EXPECT_EQ(gate("new", "old"), 3);
    EXPECT_EQ(gate("new", "missing"), 1);
    EXPECT_THAT(memsample({"diff", "old.msample", "new.msample", "--metric", "time"}).err, HasSubstr("tracer"));
}

TEST_F(DiffCommand, ARepeatIsNotSignificantAndCostCountsWhereSharesAreEqual) {
    for (const std::string run : {"1", "2", "3"}) {
        record_as("before/" + run + ".msample", {built("tests/workloads/spin"), "150"});
        record_as("after/" + run + ".msample", {built("tests/workloads/spin"), "450"});
    }
    for (const Json& row : rows_of(diff({"before/1.msample", "before/2.msample"}))) {
        EXPECT_EQ(row["significant"], false) << row;
    }
    EXPECT_EQ(memsample({"diff", "before/1.msample", "before/2.msample", "--fail-above", "5"}).status, 4);
    const Json tripled = diff({"before", "after/1.msample,after/2.msample,after/3.msample"});
    EXPECT_EQ(tripled["runs_after"], 3);
    EXPECT_NEAR(tripled["change"].get<double>(), 2, 0.5);
    EXPECT_EQ(row_with(tripled, "name", "spin_table")["significant"], true);
    EXPECT_THAT(memsample({"diff", "before", "after", "--metric", "misses"}).err, HasSubstr("--trace"));
}

TEST_F(DiffCommand, ARecordingThatEndsEarlyNeverPasses) {
    const std::string spin = built("tests/workloads/spin");
    record_as("whole.msample", {spin, "600"});
    record_as("brief.msample", {spin, "600"}, {"--duration", "100ms"});
    session = folder / "killed.msample";
    ASSERT_EQ(record({"sh", "-c", R"("$0" 100; kill -KILL $$)", spin}).status, 137);
    for (const std::string name : {"brief.msample", "killed.msample"}) {
        const Result result = memsample({"diff", "whole.msample", name, "--fail-above", "50"});
        EXPECT_EQ(result.status, 4);
        EXPECT_THAT(result.err, HasSubstr("warning: " + name));
        EXPECT_THAT(result.out, testing::Not(HasSubstr("better")));
    }
}

TEST_F(DiffCommand, PeakHeapByAllocatingFunction) {
    const std::string edited = built("tests/workloads/edited");
    record_as("small.msample", {edited, "1"});
    record_as("large.msample", {edited, "1", "more"});
    const Json row = diff({"small.msample", "large.msample", "--metric", "peak-heap"})["rows"][0];
    EXPECT_EQ(row["name"], "blocks of main");
    EXPECT_NEAR(row["change"].get<double>(), 1.0 / 3, 0.03);
    EXPECT_EQ(row["significant"], true);
}

} // namespace
} // namespace memsample::test
