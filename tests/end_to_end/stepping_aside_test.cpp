// Where the agent can't work safely, the program must run as it does alone, and the session must give the true cause.

#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

Words options_of(const std::string& mode) {
    const std::map<std::string, Words> options{
        {"heap", {}}, {"all", {"--heap", "all"}}, {"forced", {"--burst-every", "1ms"}}, {"trace", {"--trace-discard"}}};
    return options.at(mode);
}

class InlineSeccomp : public AgentTest, public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(InlineSeccomp, LeavesTheProgramAsItIsAlone) {
    const auto& [way, mode] = GetParam();
    const Words command{built("tests/workloads/sandboxed"), way};
    EXPECT_EQ(run(command).status, way == "crash" || way == "fault" ? 128 + SIGSEGV : 14);
    expect_transparent(command, options_of(mode));
    if (mode == "heap" || mode == "all") {
        EXPECT_GT(view("heap")["tracked_blocks"], 100);
    } else if (way != "crash") {
        EXPECT_THAT(untraced(), HasSubstr("seccomp filter"));
    }
}

std::string way_and_mode(const testing::TestParamInfo<InlineSeccomp::ParamType>& info) {
    return std::get<0>(info.param) + "_" + std::get<1>(info.param);
}

INSTANTIATE_TEST_SUITE_P(Agent, InlineSeccomp,
                         testing::Combine(testing::Values("at_once", "later", "in_child", "then_thread", "all_threads",
                                                          "strict", "crash", "fault"),
                                          testing::Values("heap", "forced", "trace")),
                         way_and_mode);
INSTANTIATE_TEST_SUITE_P(EveryBlock, InlineSeccomp, testing::Values(std::tuple("at_once", "all")), way_and_mode);

class SteppingAside : public AgentTest {
protected:
    /// A program `c` with a glibc of its own, in which the function that came with 2.27 is called `name`.
    void build_with_own_library(const std::string& name) const {
        write_file(folder / "c.c", "int puts(const char*);\nint main(void) { puts(\"child\"); return 6; }\n");
        shell("for file in ld-linux-x86-64.so.2 libc.so.6; do LC_ALL=C sed 's/_dl_exception_create/" + name +
              "/g' \"$(gcc -print-file-name=$file)\" > $file; chmod +x $file; done; "
              "gcc c.c -o c -Wl,--dynamic-linker=./ld-linux-x86-64.so.2,-rpath,.");
        EXPECT_EQ(run({"./c"}, {folder.path()}).status, 6);
    }
};

TEST_F(SteppingAside, AProgramWithAnOldGlibcRuns) {
    // This name has the same hash as the real one, so the loader still finds it.
    build_with_own_library("_dl_exception_creauD");
    for (const std::string mode : {"heap", "forced"}) {
        const Result direct = record({"./c"}, options_of(mode));
        EXPECT_EQ(direct.status, 6);
        EXPECT_THAT(direct.err, HasSubstr("./c uses a glibc that is too old for the agent, which needs 2.28"));
        expect_transparent({"sh", "-c", "./c; ./ld-linux-x86-64.so.2 ./c; echo $?"}, options_of(mode));
        EXPECT_THAT(untraced(), HasSubstr("too old for the agent"));
        EXPECT_THAT(untraced(), HasSubstr("the dynamic loader itself"));
    }
}

TEST_F(SteppingAside, AProgramWithItsOwnNewGlibcHasItsHeapTracked) {
    build_with_own_library("_dl_exception_create");
    expect_transparent({"./c"}, {});
    EXPECT_GE(view("heap")["tracked_blocks"], 1);
    expect_transparent({"sh", "-c", "./c; echo $?"}, {"--reuse"});
    EXPECT_THAT(untraced(), HasSubstr("its own dynamic loader"));
}

TEST_F(SteppingAside, AProgramThatLacksALibraryIsNotBlamedOnAChangeOfUser) {
    write_file(folder / "c.c", "int main(void) { return 6; }\n");
    shell("gcc -shared c.c -o libgone.so && gcc c.c -o c -Wl,--no-as-needed -L. -lgone && rm libgone.so");
    EXPECT_EQ(record({"./c"}).status, 127);
    EXPECT_THAT(untraced(), HasSubstr("ended in its dynamic loader"));
}

TEST_F(SteppingAside, AGoLibraryStopsTheTracerHoweverItIsLoaded) {
    write_file(folder / "c.c", "#include <dlfcn.h>\n#include <stdlib.h>\nint main(int count, char** names) {\n"
                               "return (count == 1 || dlopen(names[1], RTLD_NOW)) && malloc(100000) ? 6 : 1; }\n");
    shell(R"(gcc -shared -fPIC "$src/traced/go_like.c" -o libgo_like.so && gcc c.c -o loading &&
             gcc c.c -o linked -Wl,--no-as-needed,-rpath,. -L. -lgo_like)");
    for (const Words& command : {Words{"./linked"}, Words{"./loading", "./libgo_like.so"}}) {
        for (const std::string mode : {"forced", "trace"}) {
            expect_transparent(command, options_of(mode));
            EXPECT_THAT(untraced(), HasSubstr("Go runtime"));
            EXPECT_GE(view("heap")["peak_bytes"], 100'000);
        }
    }
}

TEST_F(SteppingAside, AThreadThatNoHookSawIsNotTicked) {
    write_file(folder / "c.c",
               "#include <sys/syscall.h>\n#include <sys/wait.h>\n#include <time.h>\n#include <unistd.h>\n"
               "int main(void) { if (syscall(SYS_fork) != 0) return wait(0) > 0 ? 6 : 1;\n"
               "while (clock() < CLOCKS_PER_SEC / 2) for (volatile int i = 0; i < 100000; ++i); }\n");
    shell("gcc c.c -o c");
    expect_transparent({"./c"}, options_of("forced"));
    EXPECT_THAT(untraced(), HasSubstr("past pthread_create and fork"));
}

TEST_F(SteppingAside, IsNotNeededForThreeThousandThreads) {
    if (run({scenarios, "crowd"}).status != 3) {
        GTEST_SKIP() << "3,000 threads are not allowed here";
    }
    expect_transparent({scenarios, "crowd"}, {"--trace", "--heap", "all"});
    EXPECT_GE(view("heap")["peak_bytes"], 3000 * 100'000);
    std::size_t traced = 0;
    for (const Json all = view("code", {"--by", "thread", "--top", "5000"}); const Json& row : rows_of(all)) {
        traced += row["samples"] > 0 ? 1 : 0;
    }
    EXPECT_EQ(traced, 3001);
}

} // namespace
} // namespace memsample::test
