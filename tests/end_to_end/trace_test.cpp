#include "end_to_end/agent_fixture.hpp"
#include "support/cachegrind.hpp"

#include <csignal>

#include <thread>

namespace memsample::test {
namespace {

class ExactKernel : public AgentTest, public testing::WithParamInterface<std::string> {};

TEST_P(ExactKernel, YieldsItsKnownAccesses) {
    if (GetParam().starts_with("avx") && !cpu_has(GetParam() == "avx2" ? "avx2" : "avx512f")) {
        GTEST_SKIP() << "this CPU has no " << GetParam();
    }
    for (const bool is_selective : {false, true}) {
        const Result result = record({built("tests/workloads/exact"), GetParam()},
                                     is_selective ? Words{"--trace-function", "kernel_*"} : Words{"--trace"});
        ASSERT_EQ(result.status, 0) << result.err;
        const Words selection = is_selective ? Words{} : Words{"--function", "kernel_*"};
        std::string traced;
        std::string as_din;
        for (const auto& row : dump(selection)) {
            traced += fmt::format("{} {} {}\n", row.at("kind"), row.at("address"), row.at("size"));
            as_din += fmt::format("{} {}\n", row.at("kind") == "store" ? 1 : 0, row.at("address").substr(2));
        }
        EXPECT_NE(traced, "");
        EXPECT_EQ(traced, result.out);
        EXPECT_EQ(memsample(Words{"dump", session, "--format", "din"} + selection).out, as_din);
    }
}

INSTANTIATE_TEST_SUITE_P(Agent, ExactKernel,
                         testing::Values("stack", "strings", "tls", "registers", "branches", "paths", "long_strings",
                                         "avx2", "avx512"),
                         [](const auto& kernel) { return kernel.param; });

class Trace : public AgentTest {
protected:
    std::uint64_t count_traced(const Words& command, const Words& options) const {
        const Result result = record(command, options);
        EXPECT_EQ(result.status, 0) << result.err;
        return exact_stream()["accesses"];
    }
    std::string refusal(const Words& command, const Words& options, int status = 125) const {
        const Result result = record(command, options);
        EXPECT_EQ(result.status, status);
        EXPECT_EQ(result.out, "");
        return result.err;
    }
    static std::string lines(const std::string& file, const std::string& first, const std::string& last) {
        return fmt::format("{}:{}-{}", file, marked_line("traced/" + file, first), marked_line("traced/" + file, last));
    }

    Words choices{built("tests/workloads/choices")};
};

TEST_F(Trace, ChoosesFunctionsLinesAndObjects) {
    // Each function that isn't inlined also loads its return address.
    EXPECT_EQ(count_traced(choices, {"--trace-function", "sum"}), 501);
    EXPECT_EQ(count_traced(choices, {"--trace-function", "grid::peek"}), 500);
    EXPECT_EQ(count_traced(choices, {"--trace-function", "fi*", "--trace-function", "sum"}), 1702);
    EXPECT_EQ(count_traced(choices, {"--trace-lines", lines("choices.cpp", "fill cells", "fill cells")}), 1000);
    EXPECT_EQ(count_traced(choices, {"--trace-lines", lines("choices.cpp", "sum cells", "sum cells")}), 500);
    EXPECT_EQ(count_traced(choices, {"--trace-object", "cells"}), 1500);
    EXPECT_EQ(count_traced(choices, {"--trace-object", "cells[100:200]", "--trace-object", "rows[8:]"}), 150 + 40);
    EXPECT_EQ(count_traced(choices, {"--trace-object", " grid::cells[ :10 ]", "--trace-function", "sum"}), 5);
    EXPECT_EQ(count_traced(choices, {"--trace-function", "fill", "--trace-lines",
                                     lines("choices.cpp", "fill rows", "fill rows")}),
              200);
    EXPECT_THAT(view("reuse")["notes"].dump(), HasSubstr("Only a part was traced"));
}

TEST_F(Trace, ChoosesInCAndInChildren) {
    write_file(folder / "a b.c", "volatile char bytes[300];\nstatic void __attribute__((noinline)) poke(void) {\n"
                                 "for (int i = 0; i < 300; ++i) bytes[i] = 1;\n}\nint main(void) { poke(); }\n");
    shell("gcc -O1 -g -no-pie 'a b.c' -o poke");
    EXPECT_EQ(count_traced({"./poke"}, {"--trace-lines", "a b.c:3", "--trace-object", "bytes[250:300]"}), 50);
    const Words twice{"sh", "-c", "./poke; ./poke"};
    EXPECT_THAT(refusal(twice, {"--trace-function", "poke"}), HasSubstr("--trace-in"));
    EXPECT_EQ(count_traced(twice, {"--trace-function", "poke", "--trace-in", "poke"}), 602);
    EXPECT_GT(count_traced(choices, {"--trace-function", "printf"}), 0);
}

TEST_F(Trace, ChoosesInFortran) {
    if (!is_installed("gfortran")) {
        GTEST_SKIP() << "gfortran is not installed";
    }
    shell(R"(gfortran -O1 -g -fopenmp "$src/traced/choices.f90" -o f)");
    EXPECT_EQ(count_traced({"./f"}, {"--trace-function", "WARM", "--trace-object", "Heat"}), 100);
    EXPECT_EQ(count_traced({"./f"}, {"--trace-object", "heat[-5:4]"}), 10);
    EXPECT_EQ(count_traced({"./f"}, {"--trace-object", "field::counts(2:3)"}), 20);
    EXPECT_EQ(count_traced({"./f"}, {"--trace-lines", "choices.f90:10"}), 100);
    EXPECT_EQ(count_traced({"./f", "busy"}, {"--trace-function", "stir", "--trace-object", "counts"}), 600'000);
    EXPECT_THAT(refusal({"./f"}, {"--trace-object", "heat[0:95]"}), HasSubstr("heat[-5:94]"));
}

TEST_F(Trace, RefusesNamesThatMatchNothing) {
    EXPECT_THAT(refusal(choices, {"--trace-function", "fil"}), HasSubstr("grid::fill"));
    EXPECT_THAT(refusal(choices, {"--trace-function", "sum", "--trace-object", "cels"}), HasSubstr("grid::cells"));
    EXPECT_THAT(refusal(choices, {"--trace-lines", "choises.cpp:1-99"}), HasSubstr("choices.cpp"));
    EXPECT_THAT(refusal(choices, {"--trace-lines", "choices.cpp:900-999"}), HasSubstr("the nearest that has is line"));
    EXPECT_THAT(refusal(choices, {"--trace-object", "cells[5:1001]"}), HasSubstr("cells[0:1000]"));
    EXPECT_THAT(
        refusal(choices, {"--trace-function", "sum", "--trace-lines", lines("choices.cpp", "fill cells", "fill rows")}),
        HasSubstr("no code in common"));
    for (const Words& mistake :
         {Words{"--trace-lines", "12"}, Words{"--trace-object", "cells[3]"}, Words{"--reuse", "--trace"}}) {
        EXPECT_THAT(refusal(choices, mistake, 2), HasSubstr(mistake.front()));
    }
}

TEST_F(Trace, KeepsTheLastAccessesOfAKilledThread) {
    EXPECT_EQ(record({scenarios, "sudden_death"}, {"--trace"}).status, 128 + SIGKILL);
    EXPECT_EQ(dump({"--object", "last_words"}).size(), 1000);
}

/// A signal cuts a block anywhere, and the records on both sides of the cut must still add up.
TEST_F(Trace, LosesNothingToSignals) {
    record({scenarios, "signal_storm"}, {"--trace-function", "fragile"});
    std::map<double, int> sites_by_count;
    for (const Json& row : rows_of(view("code", {"--by", "instruction"}))) {
        ++sites_by_count[row["amount"].get<double>()];
    }
    ASSERT_FALSE(sites_by_count.empty());
    // Two run once a call, six once a round, and the string stores 24 bytes a round.
    const double calls = sites_by_count.begin()->first;
    EXPECT_EQ(sites_by_count, (std::map<double, int>{{calls, 2}, {200 * calls, 6}, {24 * 200 * calls, 1}}));
}

TEST_F(Trace, KeepsThePluginsApart) {
    record({scenarios, "plugins"}, {"--trace"});
    const Json code = view("code", {"--by", "module", "--function", "plugin_number"});
    ASSERT_EQ(code["rows"].size(), 2);
    EXPECT_EQ(code["rows"][0]["amount"], code["rows"][1]["amount"].get<double>());
}

TEST_F(Trace, WaitsForAStoppedRecorder) {
    const Words command{built("tests/workloads/reuse"), "phases"};
    Subprocess recorder(record_command(command, {"--trace-object", "ring[0:1]", "--trace-function", "sweep"}),
                        {folder.path()});
    ASSERT_TRUE(eventually([&] { return recorder.err().find("tracing") != std::string::npos; }));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    ::kill(recorder.pid(), SIGSTOP);
    std::this_thread::sleep_for(std::chrono::milliseconds(800));
    EXPECT_EQ(recorder.out(), "");
    ::kill(recorder.pid(), SIGCONT);
    EXPECT_EQ(recorder.wait().status, 0);
    EXPECT_EQ(exact_stream()["accesses"], 100'000);
}

TEST_F(Trace, TheProgramOutlivesItsRecorder) {
    for (const Words& mode : {Words{"--trace"}, Words{"--burst-every", "1ms"}}) {
        fs::remove(folder / "go-on");
        Subprocess recorder(record_command({"sh", "-c", R"("$0" patient; "$0" child; echo $?)", scenarios}, mode),
                            {folder.path()});
        ASSERT_TRUE(eventually([&] { return recorder.out() == "started\n"; }));
        ::kill(recorder.pid(), SIGSTOP);
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        ::kill(recorder.pid(), SIGKILL);
        write_file(folder / "go-on", "");
        EXPECT_TRUE(eventually([&] { return recorder.out().ends_with("child ended\n3\n"); })) << recorder.out();
        EXPECT_THAT(recorder.err(), testing::Not(HasSubstr("ld.so")));
    }
}

TEST_F(Trace, ObeysTheScheduleAndTheSizeLimit) {
    const Words command{built("tests/workloads/reuse"), "uneven"};
    const std::string alone = run(command).out;
    EXPECT_EQ(record(command, {"--trace", "-D", "100ms", "--duration", "100ms"}).out, alone);
    EXPECT_GT(exact_stream()["accesses"], 0);
    EXPECT_TRUE(row_with(view("code", {"--by", "function"}), "function", "main").is_null());

    const Result cut = record(command, {"--trace", "--max-size", "20K"});
    EXPECT_EQ(cut.out, alone);
    EXPECT_THAT(cut.err, HasSubstr("cut short"));
    EXPECT_LE(fs::file_size(session), 20 << 10);
    EXPECT_EQ(view("summary")["complete"], false);
}

TEST_F(Trace, TellsHowFarALongOneHasGot) {
    Subprocess recorder(record_command({scenarios, "patient"}, {"--trace"}), {folder.path()});
    EXPECT_TRUE(eventually([&] { return recorder.err().find(" so far") != std::string::npos; }));
    EXPECT_THAT(recorder.err(),
                testing::ContainsRegex("after 5\\.[0-9]+ s: [1-9][0-9,]* accesses traced so far, [0-9.]+ [KM]iB"));
    write_file(folder / "go-on", "");
    recorder.wait();
}

TEST_F(Trace, WorksFromAFolderWithSpaces) {
    fs::create_directories(folder / "bin");
    fs::copy(program, folder / "bin");
    program = folder / "bin/memsample";
    EXPECT_THAT(refusal(choices, {"--trace"}), HasSubstr("libmemsample-agent.so"));
    fs::copy(built("lib"), folder / "lib", fs::copy_options::recursive);
    EXPECT_EQ(count_traced(Words{"env"} + choices, {"--trace-function", "sum", "--trace-in", choices[0]}), 501);
}

TEST_F(Trace, AgreesWithCachegrindOnXz) {
    if (!is_installed("valgrind") || !is_installed("xz")) {
        GTEST_SKIP() << "it needs valgrind and xz";
    }
    shell("seq 12000 | awk '{ print ($1 * 7919) % 100003, $1 * $1 }' > text");
    // With -c, xz shuts itself in, and Cachegrind can no longer write its counts.
    const Words command{"xz", "-3", "-T1", "-kf", "text"};
    // The two must run the same string functions, and Valgrind hides some of the CPU's features.
    const Words plain_strings{"GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL:glibc.cpu.x86_rep_stosb_threshold="
                              "0x7fffffff:glibc.cpu.x86_rep_movsb_threshold=0x7fffffff"};
    record(command, {"--trace"}, plain_strings);
    const Json curve = view("reuse");
    for (const std::uint64_t size : {4096, 32768}) {
        const DataCounts theirs = cachegrind_data_counts(command, size, {folder.path(), plain_strings});
        const auto row = std::ranges::find(curve["rows"], size,
                                           [](const Json& point) { return point["cache_bytes"].get<std::uint64_t>(); });
        ASSERT_TRUE(row != curve["rows"].end()) << size;
        EXPECT_NEAR((*row)["miss_ratio"].get<double>(), theirs.miss_ratio, 0.005) << size;
        EXPECT_NEAR(curve["samples"].get<double>() / theirs.accesses, 1, 0.02);
    }
}

} // namespace
} // namespace memsample::test
