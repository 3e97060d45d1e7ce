#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {

void AgentTest::SetUp() {
    RecordTest::SetUp();
    if (IsSkipped()) {
        return;
    }
    const Result probe = memsample({"record", "--trace-discard", "-o", "/dev/null", "true"});
    if (probe.status == 125 && probe.err.find("the agent needs") != std::string::npos) {
        GTEST_SKIP() << probe.err;
    }
}

Json AgentTest::exact_stream() const {
    const Json last = view("summary")["rows"].back();
    return last["source"] == "bursts" || last["source"] == "trace" ? last : Json();
}

std::string AgentTest::untraced() const {
    return view("summary", {"--source", "timer"})["untraced"].dump();
}

std::size_t AgentTest::expect_busy_threads_traced() const {
    constexpr double busy_seconds = 0.07;
    std::set<std::uint64_t> traced;
    for (const Json all = view("code", {"--by", "thread"}); const Json& row : all["rows"]) {
        if (row["miss_samples"].is_number() && row["miss_samples"] > 0) {
            traced.insert(row["tid"].get<std::uint64_t>());
        }
    }
    std::size_t busy = 0;
    for (const Json timed = view("code", {"--by", "thread", "--source", "timer"}); const Json& row : timed["rows"]) {
        if (row["amount"] >= busy_seconds) {
            ++busy;
            EXPECT_TRUE(traced.contains(row["tid"].get<std::uint64_t>()))
                << row["thread"] << " ran for " << row["amount"] << " s; " << untraced();
        }
    }
    EXPECT_FALSE(traced.empty());
    return busy;
}

void AgentTest::expect_transparent(const Words& command, const Words& options, const Words& environment) const {
    const Result alone = run(command, {folder.path(), environment});
    const Result recorded = record(command, options + Words{"-q"}, environment);
    EXPECT_EQ(recorded.status, alone.status);
    EXPECT_TRUE(recorded.out == alone.out) << "alone:\n"
                                           << alone.out.substr(0, 2000) << "\nrecorded:\n"
                                           << recorded.out.substr(0, 2000);
    EXPECT_EQ(recorded.err, alone.err);
    EXPECT_THAT(alone.out, testing::Not(HasSubstr("failed: ")));
}

bool cpu_has(const std::string& flag) {
    return run({"grep", "-qw", flag, "/proc/cpuinfo"}).status == 0;
}

} // namespace memsample::test
