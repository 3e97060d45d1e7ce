#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

class LibraryCalls : public RecordTest {
protected:
    void build_and_record(const std::string& compiler, const Words& options = {}) const {
        shell(compiler + " -std=c++17 \"$src/library_calls.cpp\" -o app");
        ASSERT_EQ(record({"./app"}, options).status, 0);
    }

    /// The part of the selected samples that is charged to that line of the program.
    double share_at(const std::string& marker, const Words& selection) const {
        double share = 0;
        for (const Json& row : rows_of(view("code", selection))) {
            const bool is_there = row["file"] == source("tests/workloads/library_calls.cpp") &&
                                  row["line"] == marked_line("library_calls.cpp", marker);
            share += is_there ? row["share"].get<double>() : 0;
        }
        return share;
    }
};

TEST_F(LibraryCalls, AreChargedToTheUsersLineWithoutCallChains) {
    for (const std::string compiler : {"c++ -O2 -g", "c++ -O1 -g -fno-inline"}) {
        SCOPED_TRACE(compiler);
        build_and_record(compiler);
        EXPECT_GT(share_at("shuffle", {"--function", "*shuffle*"}), 0.97);
        EXPECT_GT(share_at("sort", {"--function", "std::__introsort_loop"}), 0.9);
        EXPECT_GT(share_at("walk", {"--function", "std::_Rb_tree_increment"}), 0.97);
        EXPECT_THAT(view("code", {"--function", "walk"})["rows"][0]["via_function"].get<std::string>(),
                    HasSubstr("_Rb_tree_increment"));
    }
}

TEST_F(LibraryCalls, KeepTheirWholeChainsAndTheirUsersCaller) {
    build_and_record("c++ -O2 -g", {"-g"});
    const Json row = view("code", {"--by", "function,caller", "--function", "std::_Rb_tree_increment"})["rows"][0];
    EXPECT_THAT(row["function"].get<std::string>(), HasSubstr("walk"));
    EXPECT_EQ(row["caller"], "main");
    EXPECT_THAT(memsample({"export", session, "--format", "folded"}).out,
                testing::ContainsRegex(";main;walk;(std::[^;]*;)*std::_Rb_tree_increment "));
}

TEST_F(LibraryCalls, GoToTheUsersFunctionWithoutDebugInfo) {
    build_and_record("c++ -O2");
    const Json row = view("code", {"--function", "std::__introsort_loop"})["rows"][0];
    EXPECT_THAT(row["function"].get<std::string>(), HasSubstr("order"));
    EXPECT_EQ(row["via"], "std::__introsort_loop");
}

TEST_F(LibraryCalls, BurstsGoToTheSameLineAsTheTimersSamples) {
    build_and_record("c++ -O2 -g", {"--reuse", "--burst-every", "10ms"});
    EXPECT_GT(share_at("sort", {"--source", "bursts", "--function", "std::__introsort_loop"}), 0.7);
}

} // namespace
} // namespace memsample::test
