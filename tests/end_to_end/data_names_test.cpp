#include "end_to_end/cli_fixture.hpp"

#include <set>

namespace memsample::test {
namespace {

class DataNames : public RecordTest {
protected:
    /// The labels that the comments of a workload give its lines. Of `A | B`, it is B if that is among `found`.
    static std::set<std::string> wanted_labels(const std::string& file, const std::set<std::string>& found = {}) {
        const std::string mark = file.ends_with(".f90") ? " ! " : " // ";
        std::set<std::string> labels;
        int number = 0;
        for (const std::string& line : split(read_file(source("tests/workloads/names/" + file)), '\n')) {
            ++number;
            if (const std::size_t at = line.find(mark);
                at != std::string::npos && !line.ends_with("(none)") && !line.starts_with("} //")) {
                const Words choices = split(line.substr(at + mark.size()), '|');
                const auto label = [&](std::string_view text) {
                    return fmt::format("{}, {}:{}", trim(text), file, number);
                };
                labels.insert(label(found.contains(label(choices.back())) ? choices.back() : choices.front()));
            }
        }
        return labels;
    }

    void build(const std::string& compiler, const std::string& file) const {
        shell(fmt::format("{} -g \"$src/names/{}\" -o app", compiler, file));
    }

    /// Each line's block has its label, and no other block has any.
    void expect_labels(const std::string& compiler, const std::string& file) const {
        SCOPED_TRACE(compiler);
        build(compiler, file);
        record({"./app"});
        std::set<std::string> labels;
        const Json heap = view("heap");
        for (const Json& block : heap["blocks"]) {
            if (block["label"] != block["name"]) {
                labels.insert(block["label"].get<std::string>());
            }
        }
        EXPECT_THAT(labels, testing::ContainerEq(wanted_labels(file, labels)));
    }

    void build_thread_locals(const std::string& flags) const {
        shell(fmt::format("for name in linked opened; do cc {0} -shared -fPIC -DLIBRARY=$name \"$src/names/locals.c\" "
                          "-o lib$name.so; done; cc {0} \"$src/names/locals.c\" -L. -llinked -Wl,-rpath,. -o app",
                          flags));
    }

    /// Each function's accesses are to its own array, but for a few to the stack and to the loader's tables.
    void expect_thread_locals() const {
        const Json objects = view("objects", {"--by", "object,function"});
        std::set<std::string> seen;
        for (const Json& row : objects["rows"]) {
            const std::string name = row["name"];
            // The loader clears each thread's copy.
            const bool is_clearing = row["code_label"].get<std::string>().find("memset") != std::string::npos ||
                                     row["code_module"].dump().find("ld-linux") != std::string::npos;
            if ((name == "own" || name == "linked" || name == "opened") && !is_clearing) {
                EXPECT_EQ(row["code_function"], "walk_" + name);
                seen.insert(name);
            }
        }
        EXPECT_THAT(seen, testing::SizeIs(3));
        for (const std::string& name : seen) {
            const Json rows = view("objects", {"--function", "walk_" + name})["rows"];
            EXPECT_EQ(rows[0]["name"], name);
            EXPECT_GT(rows[0]["share"], 0.9) << name;
        }
        EXPECT_THAT(view("objects", {"--function", "walk_stack"})["rows"][0]["kind"], "stack");
    }

    std::set<std::string> fields_of(const std::string& type, const Words& selection = {}) const {
        std::set<std::string> fields;
        const Json found = view("fields", selection);
        for (const Json& row : found["rows"]) {
            if (row["type"] == type && row["field"].is_string()) {
                fields.insert(row["field"].get<std::string>());
            }
        }
        return fields;
    }
};

TEST_F(DataNames, BlocksOfCAndCppHaveTheirTypesCountsAndVariables) {
    for (const std::string level : {" -O0", " -O2"}) {
        expect_labels("cc" + level, "holders.c");
        expect_labels("c++" + level, "holders.cpp");
    }
}

TEST_F(DataNames, ClangGivesTheSameLabels) {
    if (!is_installed("clang++")) {
        GTEST_SKIP() << "clang is not installed";
    }
    for (const std::string level : {" -O0", " -O3"}) {
        expect_labels("clang" + level, "holders.c");
        expect_labels("clang++" + level, "holders.cpp");
    }
}

TEST_F(DataNames, FortranAllocatables) {
    if (!is_installed("gfortran")) {
        GTEST_SKIP() << "gfortran is not installed";
    }
    expect_labels("gfortran -O0", "holders.f90");
    expect_labels("gfortran -O2", "holders.f90");
}

TEST_F(DataNames, RustsVectorsAndTheirFields) {
    if (!is_installed("rustc")) {
        GTEST_SKIP() << "rustc is not installed";
    }
    expect_labels("rustc -Awarnings -O", "holders.rs");
    record({"./app", "walk"});
    EXPECT_THAT(fields_of("holders::Body"), testing::Contains(testing::AnyOf("alive", "mass")));
    EXPECT_THAT(fields_of("holders::Shape"), testing::Contains("(tag)"));
    EXPECT_THAT(fields_of("([u64; 15], u64)"), testing::Contains("1"));
}

TEST_F(DataNames, PeopleSeeTheLabelAndScriptsKeepTheName) {
    build("cc -O2", "holders.c");
    record({"./app"});
    const std::uint64_t line = marked_line("names/holders.c", "Cell[10001] grid->cells");
    const std::string label = fmt::format("Cell[10001] grid->cells, holders.c:{}", line);
    const Json block = row_with(view("heap"), "label", label);
    EXPECT_EQ(block["name"], fmt::format("fill_grid (holders.c:{})", line));
    EXPECT_EQ(block["type"], "Cell");
    EXPECT_EQ(block["count"], 10001);
    EXPECT_EQ(block["variable"], "grid->cells");
    EXPECT_THAT(memsample({"report", session, "--view", "heap", "--top", "50"}).out, HasSubstr(label));
}

TEST_F(DataNames, AnObjectGoesByItsLabelItsVariableAndItsSite) {
    build("cc -O2", "holders.c");
    record({"./app", "walk"});
    const Json row = view("objects")["rows"][0];
    ASSERT_EQ(row["variable"], "grid->cells");
    for (const std::string& name :
         Words{row["name"], row["label"], "Cell[10001] grid->cells", "grid->cells", "cells", "fill_grid"}) {
        EXPECT_EQ(view("objects", {"--object", name})["rows"][0]["id"], row["id"]) << name;
    }
    EXPECT_THAT(memsample({"report", session}).out, HasSubstr("Cell[10001] grid->cells"));
}

TEST_F(DataNames, ThreadLocalVariablesHaveTheirTypesAndFields) {
    build_thread_locals("-O2 -g");
    record({"./app", "8000000"});
    expect_thread_locals();
    EXPECT_EQ(row_with(view("objects"), "name", "opened")["label"], "Slot[32768] opened, thread-local");
    EXPECT_THAT(fields_of("Slot", {"--function", "walk_*"}), testing::ElementsAre("hits"));
}

TEST_F(DataNames, ThreadLocalVariablesNeedNeitherDebugInfoNorTheAgent) {
    build_thread_locals("-O2");
    record({"./app", "8000000"}, {"--heap", "off"});
    expect_thread_locals();
}

TEST_F(DataNames, ATraceCountsEveryAccessToAThreadLocalVariable) {
    build_thread_locals("-O2 -g");
    ASSERT_EQ(memsample({"record", "-o", session, "--trace", "--", "./app", "5000"}).status, 0);
    // Two threads take four turns each, and a round is one instruction that updates memory.
    for (const std::string name : {"own", "linked", "opened"}) {
        EXPECT_EQ(view("objects", {"--function", "walk_" + name, "--object", name})["rows"][0]["samples"], 2 * 4 * 5000)
            << name;
    }
}

} // namespace
} // namespace memsample::test
