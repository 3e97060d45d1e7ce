#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

using Doctor = RecordTest;

TEST_F(Doctor, DescribesTheMachineAndEveryWorkingSourcePassesItsSelfTest) {
    const Result result = memsample({"doctor", "--self-test", "--format", "json"});
    const Json doctor = Json::parse(result.out);
    EXPECT_EQ(doctor["kernel"], trim(run({"uname", "-r"}).out));
    EXPECT_EQ(doctor["cpus"], to_number(run({"getconf", "_NPROCESSORS_ONLN"}).out).value_or(0));
    EXPECT_THAT(memsample({"doctor"}).out, testing::ContainsRegex("timer +works"));
    const Json timer = row_with(doctor, "source", "timer");
    EXPECT_TRUE(timer["cost_low"] <= timer["cost"] && timer["cost"] < timer["cost_high"]) << timer;
    if (is_sanitized) {
        GTEST_SKIP() << "ASan's own accesses and page faults fall outside the self-test's arrays";
    }
    // The cost is a timing, which a busy machine may fail.
    Words checks_of_timer;
    bool all_passed = true;
    for (const Json& check : doctor["checks"]) {
        EXPECT_TRUE(check["status"] == "passed" || check["check"] == "cost") << check;
        all_passed = all_passed && check["status"] == "passed";
        if (check["source"] == "timer") {
            checks_of_timer.push_back(check["check"]);
        }
    }
    EXPECT_THAT(checks_of_timer, testing::ElementsAre("addresses", "kinds", "ranking", "cost"));
    EXPECT_EQ(doctor["self_test"], all_passed ? "passed" : "failed");
    EXPECT_EQ(result.status, all_passed ? 0 : 1);
}

/// These need a real PMU.
class RealHardware : public RecordTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        const Json state = row_with(Json::parse(memsample({"doctor", "--format", "json"}).out), "source", GetParam());
        if (!state["works"].get<bool>()) {
            GTEST_SKIP() << "no " << GetParam() << ": " << state["detail"].get<std::string>();
        }
    }
};

TEST_P(RealHardware, AGathersLoadsComeFromBeyondL2AndItsLineIsExact) {
    ASSERT_EQ(memsample({"record", "-o", session, "--source", GetParam(), kernels, "1", "gather"}).status, 0);
    const Json object = view("objects", {"--kind", "load"})["rows"][0];
    EXPECT_EQ(object["name"], "gather_array");
    EXPECT_LT(object["l1_share"], 0.3);
    EXPECT_GT(object["mean_latency"], 30);
    EXPECT_GT(view("code")["rows"][0]["time_share"], 0.3);
    EXPECT_EQ(view("summary")["memory_bound"], "yes");
    EXPECT_EQ(view("code", {"--object", "gather_array"})["rows"][0]["line"], marked_line("kernels.cpp", "gather"));
}

TEST_P(RealHardware, CallChainsAndChildrenWork) {
    ASSERT_EQ(
        memsample({"record", "-o", session, "--source", GetParam(), "-g", "sh", "-c", "\"$0\" 1 gather; true", kernels})
            .status,
        0);
    EXPECT_FALSE(view("code", {"--by", "caller", "--object", "gather_array"})["rows"][0]["caller"].is_null());
}

INSTANTIATE_TEST_SUITE_P(, RealHardware, testing::Values("pebs", "ibs"), [](const auto& test) { return test.param; });

} // namespace
} // namespace memsample::test
