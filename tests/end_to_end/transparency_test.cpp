// A program must print and return the same with the agent in it as it does alone.

#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

using testing::Not;

class Transparency : public AgentTest, public testing::WithParamInterface<std::tuple<std::string, std::string>> {
protected:
    static const std::string& subject() { return std::get<0>(GetParam()); }
    static bool traces() { return std::get<1>(GetParam()) == "trace"; }
    static bool only_tracks_heap() { return std::get<1>(GetParam()) == "heap"; }
    static Words mode() {
        return only_tracks_heap()                    ? Words{}
               : std::get<1>(GetParam()) == "forced" ? Words{"--burst-every", "1ms"}
                                                     : Words{"--" + std::get<1>(GetParam())};
    }
};

auto in_every_mode(const Words& subjects) {
    return testing::Combine(testing::ValuesIn(subjects), testing::Values("heap", "reuse", "forced", "trace"));
}

std::string case_name(const testing::TestParamInfo<Transparency::ParamType>& info) {
    return std::get<0>(info.param) + "_" + std::get<1>(info.param);
}

class Scenario : public Transparency {};

TEST_P(Scenario, RunsAsItDoesAlone) {
    if (subject().starts_with("avx") && !cpu_has(subject() == "avx2" ? "avx2" : "avx512f")) {
        GTEST_SKIP() << "this CPU has no " << subject();
    }
    expect_transparent({scenarios, subject()}, mode());
    if (only_tracks_heap()) {
        const std::map<std::string, std::size_t> processes{
            {"fork_storm", 501}, {"execs", 7}, {"spawn_elsewhere", 2}, {"shells", 8}};
        EXPECT_GE(view("heap")["processes"].size(), processes.contains(subject()) ? processes.at(subject()) : 1);
        return;
    }
    expect_busy_threads_traced();
    const std::map<std::string, std::string> obstacles{{"sandbox", "seccomp"},
                                                       {"checking_flags", "single steps"},
                                                       {"address_limit", "address space"},
                                                       {"locked_memory", "address space"},
                                                       {"restartable", "restartable"},
                                                       {"unmovable", "can't be moved"},
                                                       {"disarming_stack", "disarms itself"},
                                                       {"full_queue", "queue of signals"},
                                                       {"queue_cut_short", "queue of signals"},
                                                       {"addresses_cut_short", "address space"},
                                                       {"addresses_cut_unnoticed", "address space"},
                                                       {"no_descriptors", "descriptor"}};
    if (!obstacles.contains(subject())) {
        EXPECT_EQ(untraced(), "[]");
    } else if (subject() == "no_descriptors" ? !traces() : traces()) {
        EXPECT_THAT(untraced(), HasSubstr(obstacles.at(subject())));
    }
}

INSTANTIATE_TEST_SUITE_P(Agent, Scenario,
                         in_every_mode({"exceptions",
                                        "long_jumps",
                                        "coroutines",
                                        "signal_storm",
                                        "faults",
                                        "own_handlers",
                                        "checking_flags",
                                        "waits",
                                        "crash",
                                        "cancellation",
                                        "forks",
                                        "fork_storm",
                                        "vforks",
                                        "bare_clone",
                                        "execs",
                                        "sandbox",
                                        "address_limit",
                                        "locked_memory",
                                        "quiet_children",
                                        "plugins",
                                        "generated_code",
                                        "hot_patch",
                                        "restartable",
                                        "unmovable",
                                        "avx2",
                                        "avx512",
                                        "tiny_stack",
                                        "shallow_hooks",
                                        "alternate_stacks",
                                        "stack_overflow",
                                        "disarming_stack",
                                        "full_queue",
                                        "queue_cut_short",
                                        "lifeline",
                                        "addresses_cut_short",
                                        "addresses_cut_unnoticed",
                                        "no_descriptors",
                                        "leftovers",
                                        "shells",
                                        "spawn_elsewhere",
                                        "patch_by_proc",
                                        "patch_by_child",
                                        "patch_unseen",
                                        "patch_file"}),
                         case_name);

class RealProgram : public Transparency {
protected:
    /// Bursts need time to start, and a trace of that long would be huge.
    std::string amount(int traced, int factor) const {
        return std::to_string(traces() || only_tracks_heap() ? traced : traced * factor);
    }

    Words prepare() const {
        const auto text = [&](int lines, int factor) {
            shell("seq " + amount(lines, factor) + " | awk '{ print ($1 * 7919) % 100003, $1 * $1 }' > text");
        };
        if (subject() == "gzip") {
            return text(10'000, 15), Words{"gzip", "-9nc", "text"};
        }
        // Given only one file, a newer xz forbids itself to open any other, and so gets no bursts.
        if (subject() == "xz") {
            return text(5'000, 8), Words{"xz", "-3", "-T1", "-c", "text", "/dev/null"};
        }
        if (subject() == "threaded_xz") {
            return text(8'000, 20),
                   Words{"xz", "-3", "-T2", "--block-size=" + amount(32'000, 20), "-c", "text", "/dev/null"};
        }
        if (subject() == "bzip2") {
            return text(5'000, 25), Words{"bzip2", "-c", "text"};
        }
        if (subject() == "sort") {
            return text(10'000, 40), Words{"sort", "--parallel=1", "text"};
        }
        if (subject() == "sqlite3") {
            return {"sqlite3", ":memory:",
                    "with recursive n(i) as (select 1 union all select i + 1 from n where i < " + amount(5'000, 60) +
                        ") select count(distinct i * 7919 % 10007), sum(i) from n"};
        }
        if (subject() == "python3") {
            return {"/usr/bin/python3", "-Sc",
                    "print(sum(len(str(i * i)) for i in range(" + amount(10'000, 100) + ")))"};
        }
        if (subject() == "bash") {
            return {"bash", "-c",
                    "trap 'echo caught' USR1; for ((i = 0; i < " + amount(500, 100) +
                        "; i++)); do ((sum += i)); done; kill -USR1 $$; echo $(echo $sum | tr 0-9 a-j); exit 5"};
        }
        if (subject() == "gxx") {
            write_file(folder / "f.cpp", "template <int N> int f(int x) { return x * N + f<N - 1>(x ^ N); }\n"
                                         "template <> int f<0>(int x) { return x; }\nint g(int x) { return f<" +
                                             amount(3, 80) + ">(x); }\n");
            return {"g++", "-O2", "-S", "-o", "-", "f.cpp"};
        }
        if (subject() == "openmp") {
            shell(R"(gfortran -O2 -g -fopenmp "$src/traced/choices.f90" -o stir)");
            return {"./stir", "busy"};
        }
        shell(R"(javac -d . "$src/traced/Busy.java")");
        return {"java", "-XX:-UsePerfData", "-XX:+UseSerialGC", "-Xmx32m", "Busy"};
    }
};

TEST_P(RealProgram, RunsAsItDoesAlone) {
    const std::map<std::string, std::string> tools{
        {"threaded_xz", "xz"}, {"gxx", "g++"}, {"openmp", "gfortran"}, {"jvm", "javac"}};
    if (const std::string tool = tools.contains(subject()) ? tools.at(subject()) : subject(); !is_installed(tool)) {
        GTEST_SKIP() << tool << " is not installed";
    }
    expect_transparent(prepare(), mode());
    EXPECT_TRUE(view("heap")["tracked_blocks"] > 0 || subject() == "gzip") << "only gzip allocates nothing";
    if (only_tracks_heap()) {
        return;
    }
    const std::size_t busy = expect_busy_threads_traced();
    EXPECT_GE(busy, subject() == "openmp" || subject() == "jvm" ? 2U : 0U);
    // The JVM identifies the CPU by toggling alignment checks.
    EXPECT_TRUE(untraced() == "[]" || (subject() == "jvm" && untraced().find("alignment") != std::string::npos))
        << untraced();
}

using SandboxedXz = AgentTest;

TEST_F(SandboxedXz, RunsAsItDoesAloneAndAnyLackOfBurstsIsExplained) {
    if (!is_installed("xz")) {
        GTEST_SKIP() << "xz is not installed";
    }
    shell("seq 100000 > text");
    expect_transparent({"xz", "-3", "-T1", "-c", "text"}, {"--reuse", "--burst-every", "1ms"});
    EXPECT_THAT(untraced(), testing::AnyOf("[]", HasSubstr("sandbox")));
}

INSTANTIATE_TEST_SUITE_P(Agent, RealProgram,
                         in_every_mode({"gzip", "xz", "bzip2", "sort", "sqlite3", "python3", "gxx", "threaded_xz",
                                        "openmp", "bash", "jvm"}),
                         case_name);

class Children : public Transparency {};

TEST_P(Children, RunAsTheyDoAlone) {
    const auto build = [&](const std::string& options) {
        write_file(folder / "c.c", "int puts(const char*);\nint main(void) { puts(\"child\"); return 6; }\n");
        return run({"sh", "-c", "gcc c.c -o c " + options}, {folder.path()}).status == 0 &&
               run({"./c"}, {folder.path()}).status == 6;
    };
    std::string script = "./c; echo $?";
    std::string obstacle;
    if (subject() == "tools") {
        write_file(folder / "Makefile", "all: a b c\n\t@cat a b c\na b c:\n\t@echo $@ | tr a-z A-Z > $@\n");
        script = "ldd /bin/sh | cut -d'(' -f1; env | sort; env -i env; env -i A=1 env; LD_PRELOAD=libm.so.6 env | grep "
                 "LD_; make -s -B -j3; ls /proc/self/fd";
    } else if (subject() == "jemalloc") {
        script =
            "LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=stats_print:true sort /etc/passwd 2>&1 | grep -c 'Begin jemalloc'";
    } else if (subject() == "32_bit") {
        write_file(folder / "c.s", ".globl _start\n_start: mov $1, %eax\nmov $6, %ebx\nint $0x80\n");
        obstacle =
            run({"sh", "-c", "as --32 c.s -o c.o && ld -m elf_i386 c.o -o c && ./c"}, {folder.path()}).status == 6
                ? "not 64-bit"
                : "";
    } else if (subject() == "setuid") {
        obstacle = build("") && run({"sh", "-c", "chown 65534 c && chmod 4755 c"}, {folder.path()}).status == 0
                       ? "setuid"
                       : "";
    } else {
        obstacle = !build(subject() == "asan" ? "-fsanitize=address" : "-static") ? ""
                   : subject() == "asan"                                          ? "sanitizer"
                                                                                  : "statically linked";
    }
    if (obstacle.empty() && script.starts_with("./c")) {
        GTEST_SKIP() << "such a program can't be made or run here";
    }
    expect_transparent({"sh", "-c", script}, mode());
    if (obstacle.empty()) {
        return;
    }
    EXPECT_THAT(untraced(), HasSubstr(obstacle));
    if (only_tracks_heap()) {
        const Result direct = record({"./c"});
        EXPECT_EQ(direct.status, 6);
        EXPECT_THAT(direct.err, HasSubstr(obstacle));
        return;
    }
    EXPECT_GE(exact_stream()["not_traced"], 1);

    const Result direct = record({"./c"}, mode());
    EXPECT_THAT(direct.err, HasSubstr(obstacle));
    EXPECT_EQ(direct.status, traces() ? 125 : 6);
    if (traces()) {
        EXPECT_THAT(direct.out, Not(HasSubstr("child")));
    } else {
        EXPECT_THAT(direct.err, HasSubstr("falls back to samples"));
        EXPECT_EQ(view("reuse")["method"], "estimated");
    }
}

INSTANTIATE_TEST_SUITE_P(Agent, Children,
                         testing::Combine(testing::Values("tools", "jemalloc", "static", "setuid", "asan", "32_bit"),
                                          testing::Values("heap", "reuse", "trace")),
                         case_name);

class OwnTests : public Transparency {};

/// A stored trace of them would take minutes, so this one is thrown away, and the timer shows where they ran.
TEST_P(OwnTests, PassUnderTheTracer) {
    // Each mode takes half of them, but for those that only repeat their work on much data, or run compilers. One that
    // looks at a child's source lines is left out too, as here it would see that child in this tracer's copy of its
    // code.
    const Result result =
        record({built("tests/unit_tests"), "--gtest_brief=1",
                "--gtest_filter=-Join.*:Diffing.*:IncompleteDiff.*:Dwz.*:DebugFrames.*:LinkedLines.*:PythonLines.*:"
                "*.ThePlanForPebsRunsOnTheRealKernel"},
               mode(),
               {"RC_PARAMS=seed=1", "GTEST_TOTAL_SHARDS=2",
                std::get<1>(GetParam()) == "forced" ? "GTEST_SHARD_INDEX=0" : "GTEST_SHARD_INDEX=1"});
    if (result.err.find("sanitizer") != std::string::npos) {
        GTEST_SKIP() << "they are built with a sanitizer";
    }
    EXPECT_EQ(result.status, 0) << result.out;
    const Json timer = view("summary", {"--source", "timer"})["rows"][0];
    EXPECT_GT(timer["in_tracer"].get<double>(), 0.05 * timer["samples"].get<double>());
}

INSTANTIATE_TEST_SUITE_P(Agent, OwnTests,
                         testing::Values(std::tuple("unit", "forced"), std::tuple("unit", "trace-discard")),
                         [](const auto& own) { return own.index == 0 ? "forced" : "traced"; });

} // namespace
} // namespace memsample::test
