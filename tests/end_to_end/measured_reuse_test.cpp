#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

class MeasuredReuse : public AgentTest {
protected:
    Json point(const Words& selection, std::uint64_t kib) const {
        const Json curve = view("reuse", selection);
        EXPECT_EQ(curve["method"], "measured");
        for (const Json& row : curve["rows"]) {
            if (row["cache_bytes"] == kib * 1024) {
                return row;
            }
        }
        throw Error("the curve has no point at {} KiB", kib);
    }
    double miss_ratio(const Words& selection, std::uint64_t kib) const { return point(selection, kib)["miss_ratio"]; }

    std::string reuse = built("tests/workloads/reuse");
};

TEST_F(MeasuredReuse, ATraceGivesTheExactCurve) {
    record({reuse, "short"}, {"--trace"});
    EXPECT_EQ(miss_ratio({"--object", "ring"}, 96), 1);
    EXPECT_DOUBLE_EQ(miss_ratio({"--object", "ring"}, 128), 0.01);
    EXPECT_DOUBLE_EQ(miss_ratio({"--object", "table"}, 2048), 16384.0 / 400'000);
    EXPECT_NEAR(miss_ratio({"--function", "gather"}, 256), 0.75, 0.01);

    const Json code = view("code", {"--cache", "128 KiB:full"});
    EXPECT_EQ(code["cache_bytes"], 128 << 10);
    const Json sweep = row_with(code, "function", "sweep");
    EXPECT_EQ(sweep["line"], marked_line("reuse.cpp", "sweep"));
    EXPECT_EQ(sweep["accesses"], 204'800);
    EXPECT_EQ(sweep["misses"], 2048);
    EXPECT_EQ(sweep["pattern"], "stride 64");
    EXPECT_EQ(row_with(code, "function", "gather")["pattern"], "irregular");
    EXPECT_EQ(row_with(code, "top_object", "single")["pattern"], "constant");
}

TEST_F(MeasuredReuse, BurstsGiveACurveForEverySelection) {
    const Result result = record({reuse, "phases"}, {"--reuse"});
    EXPECT_THAT(result.err, HasSubstr("of recorder CPU"));
    EXPECT_GT(exact_stream()["accesses"], exact_stream()["samples"]);
    for (const Words& sweep : {Words{"--function", "sweep"}, Words{"--object", "ring"}, Words{"--phase", "1"}}) {
        EXPECT_NEAR(miss_ratio(sweep, 96), 1, 0.02);
        EXPECT_NEAR(miss_ratio(sweep, 192), 0, 0.02);
    }
    const Words gather{"--line", fmt::format("reuse.cpp:{}", marked_line("reuse.cpp", "gather"))};
    for (const std::uint64_t kib : {4, 256, 512, 768, 2048}) {
        EXPECT_NEAR(miss_ratio(gather, kib), std::max(1 - static_cast<double>(kib) / 1024, 0.0), 0.04) << kib;
    }
    const Json objects = view("objects", {"--cache", "512K"});
    EXPECT_EQ(objects["source"], "timer");
    EXPECT_NEAR(row_with(objects, "name", "table")["miss_ratio"].get<double>(), 0.5, 0.04);
    EXPECT_EQ(row_with(objects, "name", "ring")["pattern"], "stride 64");
    EXPECT_EQ(view("heatmap")["source"], "bursts");
    EXPECT_EQ(view("reuse", {"--source", "timer"})["method"], "estimated");
}

TEST_F(MeasuredReuse, EachThreadHasItsOwnDistances) {
    record({reuse, "threads"}, {"--reuse"});
    const Json threads = view("code", {"--by", "thread,function"});
    const auto in_thread_of = [&](const std::string& function) {
        return Words{"--tid", row_with(threads, "function", function)["tid"].dump()};
    };
    EXPECT_NEAR(miss_ratio(in_thread_of("sweep"), 256), 0, 0.02);
    EXPECT_NEAR(miss_ratio(in_thread_of("gather"), 256), 0.75, 0.04);
}

/// Half of the time is in slow code that misses, and by time alone the ratio would be a half.
TEST_F(MeasuredReuse, WeighsBurstsByAccessesAndNotByTime) {
    record({reuse, "uneven"}, {"--reuse"});
    EXPECT_NEAR(miss_ratio({}, 4), 0.05, 0.025);
}

TEST_F(MeasuredReuse, SamplesInTheCacheNameTheOriginalCode) {
    record({reuse, "phases"}, {"--trace-discard"});
    const Json timer = view("summary", {"--source", "timer"})["rows"][0];
    EXPECT_GT(timer["in_tracer"].get<double>(), 0.8 * timer["samples"].get<double>());
    EXPECT_GT(row_with(view("objects", {"--source", "timer"}), "name", "table")["samples"], 20);
    const Json code = view("code", {"--source", "timer", "--by", "function"});
    EXPECT_GT(row_with(code, "function", "sweep")["share"].get<double>() +
                  row_with(code, "function", "gather")["share"].get<double>(),
              0.8);
}

} // namespace
} // namespace memsample::test
