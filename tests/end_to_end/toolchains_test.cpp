#include "end_to_end/attach_fixture.hpp"

#include <csignal>

namespace memsample::test {
namespace {

using Toolchains = AttachTest;

TEST_F(Toolchains, ChainsAreUnwoundByDebugFrameWhereverItIs) {
    shell("cc -O2 -g -fno-asynchronous-unwind-tables -pthread \"$src/names/deep_sites.c\" -o built; mkdir away");
    for (const std::string script :
         {"cp built app", "objcopy --only-keep-debug --compress-debug-sections built away/x; strip built -o app"}) {
        SCOPED_TRACE(script);
        shell(script);
        record({"./app"}, {"-g", "--debug-dir", "away"});
        EXPECT_THAT(memsample({"export", session, "--format", "folded"}).out,
                    HasSubstr("main;read_for_a_while;read_block"));
        const Json sites = view("heap", {"--alloc-fn", "allocate", "--alloc-fn", "with_*"})["rows"];
        EXPECT_THAT(
            (Words{sites.at(0)["name"], sites.at(1)["name"]}),
            testing::UnorderedElementsAre(
                fmt::format("main (deep_sites.c:{})", marked_line("names/deep_sites.c", "main's block")),
                fmt::format("in_thread (deep_sites.c:{})", marked_line("names/deep_sites.c", "thread's block"))));
    }
}

TEST_F(Toolchains, AGoLeafHasItsCallerAndASwitchOfStacksNoFalseOne) {
    if (!is_installed("go")) {
        GTEST_SKIP() << "go is not installed";
    }
    shell("cp \"$src/names/leaf.go\" .; GOCACHE=$PWD/cache go build -o app leaf.go");
    record({"./app"}, {"-g"});
    const Json row = view("code", {"--by", "function,caller", "--function", "grid.total"})["rows"][0];
    EXPECT_EQ(row["function"], "main.(*grid).total");
    EXPECT_EQ(row["caller"], "main.repeat");

    const std::string chains = memsample({"export", session, "--format", "folded"}).out;
    EXPECT_THAT(chains, HasSubstr("runtime.gcBgMarkWorker."));
    for (const std::string& chain : split(chains, '\n')) {
        // Frame pointers may skip the worker itself, but only the goroutine's start lies beyond it.
        if (const std::size_t at = chain.find("runtime.systemstack;runtime.gcBgMarkWorker."); at != std::string::npos) {
            EXPECT_THAT(chain.substr(0, at),
                        testing::MatchesRegex("app;(runtime.goexit;)?([^;]*gowrap1;)?(runtime.gcBgMarkWorker;)?"));
        }
    }
}

TEST_F(Toolchains, SymbolizeReadsMiniDebugInfo) {
    shell(R"sh(cc -O2 "$src/table.c" -o built; objcopy --only-keep-debug built mini; xz mini; strip built -o app
        mkdir later; objcopy --add-section .gnu_debugdata=mini.xz app later/app)sh");
    record({"./app"});
    EXPECT_TRUE(view("code")["rows"][0]["function"].is_null());
    fs::remove(folder / "app");
    memsample({"symbolize", session, "--debug-dir", "later"});
    EXPECT_EQ(view("code")["rows"][0]["function"], "walk_table");
    EXPECT_EQ(view("objects")["rows"][0]["name"], "hot_table");
}

TEST_F(Toolchains, RustHasFullPathsInBothManglingsWithOrWithoutDebugInfo) {
    if (!is_installed("rustc")) {
        GTEST_SKIP() << "rustc is not installed";
    }
    for (const std::string flags : {"", "-g", "-Csymbol-mangling-version=v0", "-g -Csymbol-mangling-version=v0"}) {
        SCOPED_TRACE(flags);
        shell("rustc -O " + flags + " \"$src/names/walker.rs\" -o app");
        record({"./app"});
        const Json rows = view("code", {"--by", "function", "--function", "Walker::walk"})["rows"];
        EXPECT_THAT(rows.at(0)["function"].get<std::string>(),
                    testing::MatchesRegex(flags.starts_with("-g")
                                              ? "<walker::grid::Walker<u64> as walker::grid::Pick>::pick"
                                              : "<?walker::grid::Walker<u64>>?::walk"));
        EXPECT_THAT(memsample({"report", session, "--view", "code"}).out,
                    HasSubstr(flags.starts_with("-g") ? " <walker::grid::Walker as Pick>::pick "
                                                      : " walker::grid::Walker::walk "));
        EXPECT_THAT(view("heap")["rows"][0]["name"].get<std::string>(), testing::StartsWith("walker::build"));
    }
}

class MovedText : public AttachTest {
protected:
    void SetUp() override {
        AttachTest::SetUp();
        shell("cc -O2 -g -fno-toplevel-reorder \"$src/names/moved_text.c\" -o app");
    }

    const Words ways{"mmap", "writable", "memfd", "mremap", "mremap-then-protect"};
};

TEST_F(MovedText, KeepsItsNamesAndUnwindRules) {
    for (const std::string& way : ways) {
        SCOPED_TRACE(way);
        ASSERT_EQ(record({"./app", way}, {"-g"}).status, 0);
        const Json row = view("code", {"--by", "function,caller"})["rows"][0];
        EXPECT_EQ(row["function"], "moved_walk");
        EXPECT_EQ(row["caller"], "main");
        EXPECT_EQ(view("objects")["rows"][0]["name"], "moved_table");
    }
}

TEST_F(MovedText, GivesNoNamesToOtherCodeInItsPlace) {
    for (const std::string& way : ways) {
        SCOPED_TRACE(way);
        ASSERT_EQ(record({"./app", way, "other"}).status, 0);
        const Json code = view("code");
        EXPECT_EQ(row_with(code, "label", "moved_walk"), nullptr);
        EXPECT_NE(row_with(code, "label", "anonymous code"), nullptr);
    }
}

TEST_F(MovedText, IsRecognisedInAProcessThatMovedItEarlier) {
    const auto target = start({folder / "app", "mmap", "wait"});
    const auto recorder = start_recorder({"-p", pid_of(target)});
    ::kill(recorder->pid(), SIGINT);
    ASSERT_EQ(recorder->wait().status, 0);
    EXPECT_EQ(view("code")["rows"][0]["function"], "moved_walk");
}

} // namespace
} // namespace memsample::test
