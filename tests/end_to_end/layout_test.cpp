// Fields, sharing and findings, on programs whose faults are known.

#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

class Layout : public AgentTest {
protected:
    /// But for what the samples missed, which depends on the machine.
    Words finding_kinds() const {
        Words kinds;
        const Json summary = view("summary");
        // A program that never ran has no findings either.
        EXPECT_EQ(summary["exit_status"], 0);
        EXPECT_GT(summary["rows"][0]["samples"], 0);
        for (const Json& finding : summary["findings"]) {
            if (!finding["remedy"].is_null()) {
                kinds.push_back(finding["kind"]);
            }
        }
        return kinds;
    }
    std::string top_field(const Words& selection = {}) const {
        const Json row = view("fields", selection)["rows"][0];
        return fmt::format("{}.{} at {}", row["type"].get<std::string>(),
                           row["field"].is_null() ? "" : row["field"].get<std::string>(), row["offset"].get<int>());
    }

    std::string structs = built("tests/workloads/structs");
};

TEST_F(Layout, FieldsAreFoundThroughBasesNestingAndArrays) {
    record({structs, "mass"});
    EXPECT_EQ(top_field(), "physics::Particle.mass at 8");
    const Json fields = view("fields", {"--function", "weigh"});
    EXPECT_EQ(fields["rows"][0]["declared_in"], "physics::Body");
    EXPECT_LT(fields["untyped_share"], 0.05);
    EXPECT_EQ(fields["types"][0]["hot_bytes"], 8);
    EXPECT_EQ(fields["types"][0]["cold_bytes"], 101);
    EXPECT_EQ(fields["types"][0]["padding_bytes"], 11);
    EXPECT_EQ(fields["layout"][7]["cache_line"], 1);
    EXPECT_THAT(finding_kinds(), testing::Contains("sparse-lines"));

    record({structs, "history"});
    EXPECT_EQ(top_field(), "physics::Particle.history[].y at 48");
    record({structs, "cells"});
    EXPECT_EQ(top_field(), "Cell.force.z at 56");
}

TEST_F(Layout, FieldsAreFoundInCAtAnyOptimisationAndWithEitherCompiler) {
    write_file(
        folder / "c.c",
        "#include <stdlib.h>\ntypedef struct { int id; struct { float u, v; } uv; char name[52]; } vertex;\n"
        "struct mesh { long count; vertex* vertices; };\n"
        "__attribute__((noinline)) float sum(struct mesh* mesh) {\nfloat all = 0;\n"
        "for (long i = 0; i < 3000000; ++i) all += mesh->vertices[i * 7919 & (mesh->count - 1)].uv.v;\nreturn all; }\n"
        "int main(void) { struct mesh mesh = {1 << 20, calloc(1 << 20, 64)};\n"
        "for (long i = 0; i < mesh.count; i += 64) mesh.vertices[i].id = 1;\n"
        "for (int i = 0; i < 4; ++i) mesh.vertices[i].uv.v = sum(&mesh);\nreturn mesh.vertices[3].uv.v; }\n");
    for (const std::string compiler :
         {"gcc -O0", "gcc -O2", "gcc -O2 -gsplit-dwarf -no-pie", "clang -O0", "clang -O2"}) {
        if (!is_installed(split(compiler, ' ').front())) {
            GTEST_SKIP() << "there is no compiler for " << compiler;
        }
        shell(compiler + " -g c.c -o c");
        record({"./c"}, {"--heap", "off"});
        EXPECT_EQ(top_field({"--function", "sum"}), "vertex.uv.v at 8") << compiler;
    }
}

TEST_F(Layout, PaddingTheCountersEndsTheFalseSharing) {
    record({structs, "false"});
    const Json line = view("sharing")["rows"][0];
    EXPECT_EQ(line["kind"], "false");
    EXPECT_EQ(line["threads"], 2);
    EXPECT_THAT(line["object"], HasSubstr(fmt::format("structs.cpp:{}", marked_line("heap/structs.cpp", "counters"))));
    EXPECT_THAT(line["fields"], testing::AllOf(HasSubstr("Counters.hits"), HasSubstr("Counters.misses")));
    EXPECT_EQ(finding_kinds(), Words{"false-sharing"});

    record({structs, "true"});
    EXPECT_EQ(view("sharing")["rows"][0]["kind"], "true");
    record({structs, "padded"});
    EXPECT_EQ(view("sharing")["rows"].size(), 0);
    EXPECT_EQ(finding_kinds(), Words{});
}

/// The threads also meet on the main one's stack, once in 100,000 steps.
TEST_F(Layout, ATraceShowsTheContendedLine) {
    for (const char* const kind : {"false", "true"}) {
        record({structs, kind}, {"--trace"});
        const Json line = view("sharing")["rows"][0];
        EXPECT_EQ(line["kind"], kind);
        EXPECT_EQ(line["writers"], 2);
        EXPECT_THAT(line["object"], HasSubstr("structs.cpp"));
        EXPECT_GT(line["share"], 0.5);
    }
    record({structs, "padded"}, {"--trace"});
    const Json padded = view("sharing");
    for (const Json& line : padded["rows"]) {
        EXPECT_LT(line["share"], 0.001) << line;
    }
}

TEST_F(Layout, AColumnWalkIsFoundAndFriendlyProgramsGetNoFindings) {
    record({structs, "columns"});
    EXPECT_THAT(finding_kinds(), testing::Contains("column-walk"));
    EXPECT_THAT(memsample({"report", session}).out,
                testing::AllOf(HasSubstr("Memory-bound: yes"), HasSubstr("24,000")));
    record({structs, "rows"});
    EXPECT_EQ(finding_kinds(), Words{});
    record({structs, "small"});
    EXPECT_EQ(finding_kinds(), Words{});
    EXPECT_EQ(view("summary")["memory_bound"], "no");
    record({structs, "columns"}, {"-F", "20"});
    EXPECT_EQ(finding_kinds(), Words{});
    EXPECT_EQ(view("summary")["memory_bound"], "unknown");
}

TEST_F(Layout, FortranGetsAllOfIt) {
    if (!is_installed("gfortran")) {
        GTEST_SKIP() << "gfortran is not installed";
    }
    shell(R"(gfortran -O2 -g -fopenmp "$src/../../resources/include/memsample.f90" "$src/heap/arrays.f90" -o arrays)");
    expect_transparent({"./arrays"}, {});
    EXPECT_EQ(row_with(view("objects"), "name", "model::atoms")["line"], marked_line("heap/arrays.f90", "atoms"));
    EXPECT_EQ(view("heap")["rows"][1]["line"], marked_line("heap/arrays.f90", "plane"));
    EXPECT_EQ(view("heap")["rows"][1]["peak_bytes"], 50'000'000);
    EXPECT_EQ(top_field({"--function", "total_charge"}), "atom.charge at 24");
    EXPECT_EQ(row_with(view("phases"), "name", "charges")["top_object"], "model::atoms");
    EXPECT_EQ(row_with(view("sharing"), "object", "model::tallies")["kind"], "false");
}

} // namespace
} // namespace memsample::test
