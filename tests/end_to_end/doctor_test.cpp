#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

using Doctor = RecordTest;

TEST_F(Doctor, DescribesTheMachineAndEveryWorkingSourcePassesItsSelfTest) {
    const Result result = memsample({"doctor", "--self-test", "--format", "json"});
    const Json doctor = Json::parse(result.out);
    EXPECT_EQ(doctor["kernel"], trim(run({"uname", "-r"}).out));
    EXPECT_EQ(doctor["cpus"], to_number(run({"getconf", "_NPROCESSORS_ONLN"}).out).value_or(0));
    EXPECT_EQ(row_with(doctor, "source", "timer")["self_test"], "passed");
    EXPECT_THAT(memsample({"doctor"}).out, testing::ContainsRegex("timer +works"));
    if (is_sanitized) {
        GTEST_SKIP() << "ASan's own page faults fall outside the self-test's arrays";
    }
    EXPECT_EQ(row_with(doctor, "source", "faults")["self_test"], "passed");
    EXPECT_EQ(result.status, 0) << result.out;
}

/// These need a real PMU.
class RealHardware : public RecordTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        const Json state = row_with(Json::parse(memsample({"doctor", "--format", "json"}).out), "source", GetParam());
        if (state["works"] != true) {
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
