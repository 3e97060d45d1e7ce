#include "end_to_end/agent_fixture.hpp"

#include <regex>

namespace memsample::test {
namespace {

std::uint64_t address_in(const Json& cell) {
    return std::stoull(cell.get<std::string>(), nullptr, 16);
}

class PatternView : public AgentTest {
protected:
    /// The workload's sweep takes the 2,048 lines of its ring in turn.
    void expect_the_sweep() const {
        const Json pattern = view("pattern", {"--function", "sweep"});
        const Json& rows = pattern["rows"];
        ASSERT_GE(rows.size(), 512U) << pattern["notes"];
        for (std::size_t index = 1; index < rows.size(); ++index) {
            const std::uint64_t step = address_in(rows[index]["address"]) - address_in(rows[index - 1]["address"]);
            ASSERT_TRUE(step == 64 || step == 0 - std::uint64_t{2047} * 64) << rows[index];
            ASSERT_EQ(rows[index]["index"], index);
            ASSERT_EQ(rows[index]["object"], "ring");
            ASSERT_EQ(rows[index]["kind"], "load");
        }
        EXPECT_EQ(pattern["crowded"], false);
    }

    std::string reuse = built("tests/workloads/reuse");
};

TEST_F(PatternView, BurstsKeepConsecutiveAccessesOfEachLoop) {
    record({reuse, "phases"}, {"--reuse"});
    expect_the_sweep();
    const Json gather = view("pattern", {"--object", "table"});
    // Each index comes from the value that was loaded before.
    EXPECT_EQ(gather["pattern"], "pointer chase");
    EXPECT_EQ(gather["line"], marked_line("reuse.cpp", "gather"));
    EXPECT_THAT(memsample({"report", session, "--view", "pattern", "--object", "table"}).out,
                testing::AllOf(HasSubstr("on table: pointer chase."), HasSubstr("L1 set, by access")));
}

TEST_F(PatternView, ATraceGivesTheSame) {
    record({reuse, "short"}, {"--trace"});
    expect_the_sweep();
}

TEST_F(PatternView, ExcerptsKeepTheirNamesWhenRanksAreJoined) {
    fs::create_directory(folder / "run");
    for (const std::string rank : {"0", "1"}) {
        session = folder / ("run/" + rank + ".msample");
        // The ranks do different things, so their ids differ.
        record({reuse, rank == "0" ? "uneven" : "phases"}, {"--reuse"},
               {"OMPI_COMM_WORLD_RANK=" + rank, "OMPI_COMM_WORLD_SIZE=2"});
    }
    session = folder / "run";
    expect_the_sweep();
}

class AssemblyView : public RecordTest {
protected:
    void SetUp() override {
        RecordTest::SetUp();
        if (!IsSkipped() && !is_installed("objdump")) {
            GTEST_SKIP() << "objdump is not installed";
        }
    }
    /// The first word of each instruction, by its address.
    std::map<std::uint64_t, std::string> by_objdump(const std::string& binary, const std::string& function) const {
        std::map<std::uint64_t, std::string> mnemonics;
        const std::regex instruction(R"(\s+([0-9a-f]+):\s+(\w+).*)");
        for (const std::string& line :
             split(run({"objdump", "-Mintel", "--no-show-raw-insn", "--disassemble=" + function, folder / binary}).out,
                   '\n')) {
            if (std::smatch match; std::regex_match(line, match, instruction)) {
                mnemonics[std::stoull(match[1], nullptr, 16)] = match[2];
            }
        }
        return mnemonics;
    }
    static Json hottest(const Json& assembly) {
        return *std::ranges::max_element(assembly["rows"], {},
                                         [](const Json& row) { return row["share"].get<double>(); });
    }
};

TEST_F(AssemblyView, ItListsWhatObjdumpDoesWithTheSharesOfTheCodeView) {
    shell("cc -O2 -g -no-pie \"$src/table.c\" -o app");
    record({"./app"});
    const Json top = view("code", {"--by", "instruction"})["rows"][0];
    const Json assembly = view("assembly");
    EXPECT_EQ(hottest(assembly)["offset"], top["offset"]);
    EXPECT_EQ(hottest(assembly)["share"], top["share"]);
    EXPECT_EQ(hottest(assembly)["line"], top["line"]);

    const std::string function = hottest(assembly)["function"];
    const std::map<std::uint64_t, std::string> expected = by_objdump("app", function);
    std::map<std::uint64_t, std::string> listed;
    for (const Json& row : assembly["rows"]) {
        if (row["function"] == function) {
            listed[address_in(row["address"])] = row["text"];
            EXPECT_TRUE(row["line"].is_number()) << row;
        }
    }
    ASSERT_EQ(listed.size(), expected.size());
    for (const auto& [address, mnemonic] : expected) {
        // The two spell conditions and padding differently.
        if (mnemonic == "mov" || mnemonic == "add" || mnemonic == "lea" || mnemonic == "cmp") {
            EXPECT_THAT(listed.at(address), testing::StartsWith(mnemonic + " "));
        }
    }
}

TEST_F(AssemblyView, AStrippedProgramHasItsInstructionsButOnlyFromItsOwnBuild) {
    shell("cc -O2 -s \"$src/table.c\" -o app");
    record({"./app"});
    const Json before = hottest(view("assembly"));
    EXPECT_THAT(before["text"], HasSubstr("["));
    EXPECT_TRUE(before["line"].is_null());

    shell("mkdir kept; mv app kept/renamed; cc -O1 -s \"$src/table.c\" -o app");
    const Json rebuilt = view("assembly");
    EXPECT_TRUE(hottest(rebuilt)["text"].is_null());
    EXPECT_EQ(hottest(rebuilt)["offset"], before["offset"]);
    EXPECT_THAT(rebuilt["notes"].dump(), HasSubstr("not the build that was recorded"));
    EXPECT_EQ(hottest(view("assembly", {"--debug-dir", folder / "kept"})), before);
}

using SampledCalls = RecordTest;

TEST_F(SampledCalls, TheTreeOfAnObjectLeadsFromMainToItsFunction) {
    record({built("tests/workloads/reuse"), "phases"}, {"-g"});
    const Json rows = view("calls", {"--object", "table"})["rows"];
    const Json leaf = *std::ranges::max_element(
        rows, {}, [](const Json& row) { return row["self_share"].is_null() ? 0 : row["self_share"].get<double>(); });
    EXPECT_THAT(leaf["path"], HasSubstr(";main;gather"));
    EXPECT_GT(leaf["share"], 0.99);
    EXPECT_TRUE(leaf["calls"].is_null());
}

} // namespace
} // namespace memsample::test
