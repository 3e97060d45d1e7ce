#include "end_to_end/cli_fixture.hpp"
#include "scan/selection.hpp"

#include <sys/prctl.h>

namespace memsample::test {
namespace {

/// Where the array lies that a kernel announced.
Range announced_array(const std::string& output) {
    const Words words = split(split(output, '\n').at(0), ' ');
    const std::uint64_t start = *to_number(words.at(0));
    return {start, start + *to_number(words.at(1))};
}

struct Kernel {
    std::string name;
    std::string array;
    std::string kind;
};

class KnownKernel : public RecordTest, public testing::WithParamInterface<Kernel> {};

TEST_P(KnownKernel, ItsLineAndItsArrayComeFirst) {
    const Result result = record({kernels, "0.4", GetParam().name});
    ASSERT_EQ(result.status, 0) << result.err;
    const Json code = view("code")["rows"][0];
    EXPECT_EQ(code["line"], marked_line("kernels.cpp", GetParam().name)) << code;
    EXPECT_EQ(code["file"], source("tests/workloads/kernels.cpp"));
    EXPECT_LT(code["share_low"], code["share"]);
    const Json object = view("objects")["rows"][0];
    EXPECT_EQ(object["name"], GetParam().array);
    EXPECT_EQ(object["kind"], "global");
    const Range array = announced_array(result.out);
    EXPECT_EQ(object["bytes"], array.end - array.begin);
    EXPECT_EQ(view("objects", {"--kind", GetParam().kind, "--by", "line"})["rows"][0]["code_line"], code["line"]);
}

INSTANTIATE_TEST_SUITE_P(, KnownKernel,
                         testing::Values(Kernel{"stream", "stream_array", "load"},
                                         Kernel{"gather", "gather_array", "load"}, Kernel{"column", "matrix", "load"},
                                         Kernel{"chase", "nodes", "load"}, Kernel{"stores", "store_array", "store"}),
                         [](const auto& test) { return test.param.name; });

using KnownAnswers = RecordTest;

TEST_F(KnownAnswers, NineInTenOfTheGathersSamplesLieInItsArray) {
    const Range array = announced_array(record({kernels, "1.2", "gather"}).out);
    const auto rows = dump();
    const auto inside = std::ranges::count_if(
        rows, [&](const auto& row) { return array.contains(to_number(row.at("address")).value_or(0)); });
    EXPECT_GE(ratio(inside, rows.size()), 0.9);
    EXPECT_GT(view("objects")["rows"][0]["footprint_bytes"], 32 * mib);
    EXPECT_TRUE(std::ranges::is_sorted(rows, {}, [](const auto& row) { return to_number(row.at("time_ns")); }));
    EXPECT_EQ(split(trim(memsample({"dump", session, "--format", "din", "--object", "gather_array"}).out), '\n').size(),
              static_cast<std::size_t>(inside));
}

TEST_F(KnownAnswers, TwoThreadsEachKeepTheirOwnArray) {
    record({kernels, "0.3", "threads"});
    const Json rows = view("objects", {"--by", "thread"})["rows"];
    EXPECT_THAT((Words{rows[0]["name"], rows[1]["name"]}),
                testing::UnorderedElementsAre("gather_array", "other_array"));
    EXPECT_NE(rows[0]["tid"].get<int>(), rows[1]["tid"].get<int>());
    EXPECT_NEAR(rows[0]["share"].get<double>(), 0.5, 0.1);
    EXPECT_EQ(view("objects", {"--tid", rows[1]["tid"].dump()})["rows"][0]["name"], rows[1]["name"]);
}

TEST_F(KnownAnswers, AGatherThatOverwritesItsIndexGetsTrueAddressesOrNone) {
    for (const std::string kernel : {"recoverable", "unrecoverable"}) {
        const Range array = announced_array(record({kernels, "0.3", kernel}).out);
        std::size_t with_address = 0;
        const auto rows = dump({"--function", "integer_gather", "--object", "integer_array"});
        for (const auto& row : rows) {
            if (const auto address = to_number(row.at("address"))) {
                ++with_address;
                ASSERT_GE(*address - array.begin, 64 * kib);
                ASSERT_EQ((*address - array.begin) % 64, 0U);
                // An index that no register holds is read late.
                ASSERT_EQ(row.at("inferred"), kernel == "recoverable" ? "0" : "1");
            }
        }
        EXPECT_GT(rows.size(), 200U);
        EXPECT_TRUE(kernel != "recoverable" || with_address == rows.size()) << with_address;
    }
}

TEST_F(KnownAnswers, AHotSmallTableFitsInL1) {
    record({kernels, "0.3", "small"});
    const Json objects = view("objects");
    if (!fs::exists("/sys/devices/system/cpu/cpu0/cache/index0/size")) {
        GTEST_SKIP() << "sysfs lists no caches";
    }
    EXPECT_EQ(objects["rows"][0]["name"], "small_table");
    EXPECT_EQ(objects["rows"][0]["fits_in"], "L1");
    EXPECT_THAT(memsample({"report"}).out, HasSubstr("Memory-bound: no"));
}

TEST_F(KnownAnswers, AnInlinedAlgorithmIsChargedToItsCallersLine) {
    record({kernels, "0.3", "library"});
    const Json row = view("code")["rows"][0];
    EXPECT_EQ(row["line"], marked_line("kernels.cpp", "library"));
    EXPECT_THAT(row["function"].get<std::string>(), testing::StartsWith("accumulate_vector(std::vector<double"));
    EXPECT_THAT(row["via"].get<std::string>(), HasSubstr("numeric"));
}

TEST_F(KnownAnswers, FaultsGiveEachFirstTouch) {
    const Launch no_huge_pages{folder.path(), {}, [] { ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }};
    run(record_command({kernels, "0", "touch"}, {"--source", "faults", "-c", "1"}), no_huge_pages);
    const Json row = view("code", {"--object", "gather_array"})["rows"][0];
    EXPECT_NEAR(row["stores"].get<double>(), 64.0 * mib / (4 * kib), 2);
    EXPECT_EQ(row["line"], marked_line("kernels.cpp", "first-touch"));

    run(record_command({kernels, "0", "touch"}, {"--source", "faults", "--budget", "3"}), no_huge_pages);
    EXPECT_NEAR(view("objects")["rows"][0]["amount"].get<double>(), 64.0 * mib / (4 * kib), 500);
}

TEST_F(KnownAnswers, EveryKindOfRegionIsNamed) {
    const Words lines = split(record({behaviours, "regions", folder / "mapped"}, {"--heap", "off"}).out, '\n');
    const Json objects = view("objects");
    const Words blocks = split(lines.at(1), ' ');
    const std::vector<std::pair<std::string, std::string>> expected{
        {"[heap]", "heap"},
        {"[heap at", "heap"},
        {"[stack of thread " + lines[0], "stack"},
        {"[stack of thread " + dump().at(0).at("pid"), "stack"},
        {folder / "mapped", "mapping"},
        {blocks.at(0), "mapping"},
        {blocks.at(1), "mapping"}};
    for (const auto& [name, kind] : expected) {
        const Json row = row_with(objects, "name", name);
        ASSERT_FALSE(row.is_null()) << name << " is not in " << objects["rows"].dump(1);
        EXPECT_EQ(row["kind"], kind) << name;
        EXPECT_GT(row["samples"], 10) << name;
    }
    const std::uint64_t moved = *to_number(blocks.at(2));
    EXPECT_EQ(view("objects", {"--address", fmt::format("{:x},{:x}", moved, moved + 4 * mib)})["rows"][0]["kind"],
              "mapping");
}

TEST_F(KnownAnswers, CallChainsUnwindWithoutFramePointers) {
    record({behaviours, "callers"}, {"-g"});
    EXPECT_EQ(view("code", {"--by", "function,caller"})["rows"][0]["caller"], "leaf(double)");
    std::map<std::string, int> chains;
    for (const std::string& line : split(memsample({"dump", session, "--function", "work_on"}).out, '\n')) {
        const bool whole =
            line.find("call_through_frames") != std::string::npos && line.find(";main;") != std::string::npos;
        ++chains[!whole ? "broken" : line.find("leaf(double);heavy_caller()") != std::string::npos ? "heavy" : "light"];
    }
    EXPECT_NEAR(ratio(chains["heavy"], chains["heavy"] + chains["light"]), 0.75, 0.1);
    EXPECT_LE(chains["broken"], 2) << "only the header and the last line";
}

TEST_F(KnownAnswers, TheDemoShowsItsThreePhasesAndTheFixRemovesOne) {
    record({built("bin/memsample-demo")});
    const Json before = view("code", {"--by", "function"});
    for (const char* function : {"render", "sum_columns()", "count_features"}) {
        EXPECT_GT(row_with(before, "function", function)["share"], 0.03) << function;
    }
    EXPECT_THAT(memsample({"report", "--view", "heatmap"}).out,
                testing::AllOf(HasSubstr("image"), HasSubstr("histogram")));
    record({built("bin/memsample-demo"), "--fixed"});
    const Json after = view("code", {"--by", "function"});
    EXPECT_GT(row_with(after, "function", "render")["share"], 0.03);
    EXPECT_TRUE(row_with(after, "function", "sum_columns()").is_null());
}

} // namespace
} // namespace memsample::test
