#include "end_to_end/cli_fixture.hpp"
#include "end_to_end/terminal_shell.hpp"

#include <csignal>

namespace memsample::test {
namespace {

/// Preloaded into the recorder, it makes its threads hang, crawl, throw or crash, as $FAULT says.
constexpr std::string_view fault_library = R"(
#include <dlfcn.h>
#include <unistd.h>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>

static bool is_due(const char* fault) {
    return std::strcmp(program_invocation_short_name, "memsample") == 0 && std::strcmp(getenv("FAULT"), fault) == 0;
}
static void hang() {
    for (;;) pause();
}
// Each is a way in which a C library ends its process.
static void crash_if_due(const char* place) {
    if (!is_due(place) || getenv("CRASH") == nullptr) return;
    const auto is = [](const char* crash) { return std::strstr(getenv("CRASH"), crash) != nullptr; };
    if (is("late")) usleep(700000);
    errno = is("without memory") ? ENOMEM : 0;
    if (is("abort")) abort();
    if (is("exit")) exit(1);
    *static_cast<volatile int*>(nullptr) = 1;
}
template <class Function> static Function* next(Function*, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// The first thread reads the topology before the program starts.
extern "C" int hwloc_topology_load(void* topology) {
    crash_if_due("start");
    return next(hwloc_topology_load, "hwloc_topology_load")(topology);
}

// Only the search for names reads debug information.
extern "C" void* dwarf_begin_elf(void* elf, int command, void* group) {
    crash_if_due("names");
    if (is_due("names hang")) hang();
    if (is_due("names throw")) throw std::bad_alloc();
    return next(dwarf_begin_elf, "dwarf_begin_elf")(elf, command, group);
}

// Only the conversion reads a binary's unwind tables.
extern "C" int dwarf_next_cfi(void* a, void* b, bool c, long d, void* e, void* f) {
    crash_if_due("conversion");
    if (is_due("conversion hangs")) hang();
    if (is_due("conversion throws")) throw std::bad_alloc();
    static const auto real = next(dwarf_next_cfi, "dwarf_next_cfi");
    return real(a, b, c, d, e, f);
}

// The conversion decodes the code around each new site.
extern "C" int ZydisDecoderDecodeFull(void* a, void* b, long c, void* d, void* e) {
    static const auto real = next(ZydisDecoderDecodeFull, "ZydisDecoderDecodeFull");
    static const bool crawls = is_due("conversion crawls");
    if (crawls) usleep(1000);
    return real(a, b, c, d, e);
}
)";

class RecorderFaults : public RecordTest {
protected:
    void SetUp() override {
        RecordTest::SetUp();
        if (!is_installed("g++")) {
            GTEST_SKIP() << "it needs g++";
        }
        write_file(folder / "faults.cpp", std::string(fault_library));
        shell("g++ -shared -fPIC -o faults.so faults.cpp");
    }

    Words with_fault(const std::string& fault, const Words& options = {},
                     const std::string& ending = "echo ran; exit 7") const {
        const Words command{"sh", "-c", "\"$0\" 0.1 gather >/dev/null; " + ending, kernels};
        return Words{"env", "FAULT=" + fault, "ASAN_OPTIONS=verify_asan_link_order=0", "LD_PRELOAD=./faults.so"} +
               record_command(command, options);
    }

    static Words crashing(const std::string& crash, const Words& command) {
        return Words{"env", "CRASH=" + crash} + command;
    }

    /// Ends a recorder with SIGTERM, once it has said what it is doing.
    Result interrupt(const Words& command, const std::string& activity) const {
        Subprocess recorder(command, {folder.path()});
        const auto has_said = [&](const std::string& text) {
            return eventually([&] { return recorder.err().find(text) != std::string::npos; });
        };
        EXPECT_TRUE(has_said(activity)) << recorder.err();
        ::kill(recorder.pid(), SIGTERM);
        if (!has_said("open it with")) {
            ADD_FAILURE() << "it did not end: " << recorder.err();
            return {};
        }
        return recorder.wait();
    }
};

TEST_F(RecorderFaults, ASearchForNamesThatHangsIsShownAndCanBeInterrupted) {
    EXPECT_EQ(interrupt(with_fault("names hang"), "looking up names").status, 7);
    const Json summary = view("summary");
    EXPECT_EQ(summary["exit_status"], 7);
    EXPECT_GT(samples(), 0U);
    EXPECT_THAT(summary["notes"].dump(), HasSubstr("search for names was interrupted"));
    EXPECT_EQ(memsample({"symbolize", session}).status, 0);
    EXPECT_EQ(view("objects")["rows"][0]["name"], "gather_array");
}

TEST_F(RecorderFaults, OnATerminalCtrlCEndsIt) {
    if (!is_installed("bash")) {
        GTEST_SKIP() << "it needs bash";
    }
    TerminalShell terminal(folder.path());
    terminal.type(shell_command(with_fault("names hang")) + "; echo status=$?.\n");
    ASSERT_TRUE(terminal.shows("looking up names (Ctrl-C leaves the rest out)"));
    terminal.type("\x03");
    EXPECT_TRUE(terminal.shows("status=7."));
    EXPECT_GT(samples(), 0U);
}

TEST_F(RecorderFaults, AConversionThatHangsCanBeInterrupted) {
    EXPECT_EQ(interrupt(with_fault("conversion hangs"), "converting the last records").status, 7);
    const Json summary = view("summary");
    EXPECT_EQ(summary["complete"], false);
    EXPECT_THAT(summary["notes"].dump(), HasSubstr("interrupted, so the end of the run is missing"));
}

TEST_F(RecorderFaults, WhatAnInterruptedConversionLeavesOutIsCountedAsLost) {
    const Result result = interrupt(with_fault("conversion crawls", {"--burst-every", "1ms"}), "converting the last");
    EXPECT_EQ(result.status, 7);
    EXPECT_THAT(result.err, HasSubstr("interrupted"));
    const Json summary = view("summary");
    EXPECT_THAT(summary["notes"].dump(), HasSubstr("interrupted"));
    // Where one step took too long to wait for, there is no count, and the file has no ending.
    EXPECT_TRUE(summary["complete"] == false || summary["rows"][0]["lost"].get<std::uint64_t>() > 0) << summary;
}

TEST_F(RecorderFaults, AnExceptionInTheConversionEndsOnlyTheRecording) {
    for (const Words& mode : {Words{}, Words{"--trace"}, Words{"--switch-output", "100ms"}}) {
        const Result result = run(with_fault("conversion throws", mode), {folder.path()});
        EXPECT_EQ(result.out, "ran\n");
        EXPECT_EQ(result.status, 7);
        EXPECT_THAT(result.err, HasSubstr("ended early"));
        const Json summary = view("summary");
        EXPECT_EQ(summary["complete"], false);
        EXPECT_THAT(summary["notes"].dump(), HasSubstr("too little memory"));
    }
}

TEST_F(RecorderFaults, AnExceptionInTheSearchForNamesCostsOnlyNames) {
    EXPECT_EQ(run(with_fault("names throw"), {folder.path()}).status, 7);
    EXPECT_GT(samples(), 0U);
    EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("search for names ended early: there is too little memory"));
}

/// A sanitizer handles the other signals itself.
const Words crashes = is_sanitized ? Words{"abort"} : Words{"abort", "null pointer"};

TEST_F(RecorderFaults, ALibraryThatCrashesForLackOfMemoryCostsOnlyNames) {
    for (const std::string& crash : crashes) {
        const Result result = run(crashing(crash + " without memory", with_fault("names")), {folder.path()});
        EXPECT_EQ(result.status, 7) << result.err;
        EXPECT_GT(samples(), 0U);
        const Json summary = view("summary");
        EXPECT_EQ(summary["complete"], true);
        EXPECT_THAT(summary["notes"].dump(), HasSubstr("search for names ended early: there is too little memory"));
    }
}

TEST_F(RecorderFaults, ALibraryThatLacksMemoryAtTheStartLeavesTheProgramUnrecorded) {
    const Result result = run(crashing("abort without memory", with_fault("start")), {folder.path()});
    EXPECT_EQ(result.out, "ran\n");
    EXPECT_EQ(result.status, 7);
    EXPECT_THAT(result.err, HasSubstr("there is too little memory; sh runs unrecorded"));
}

TEST_F(RecorderFaults, ACrashOnAnyThreadKeepsTheProgramsOutputAndStatus) {
    for (const std::string place : {"start", "conversion", "names"}) {
        for (const std::string& crash : crashes + Words{"exit"}) {
            for (const Words& mode : {Words{}, Words{"--trace"}}) {
                const Result result = run(crashing(crash, with_fault(place, mode)), {folder.path()});
                EXPECT_EQ(result.out, "ran\n") << place << ", " << crash;
                EXPECT_EQ(result.status, 7) << place << ", " << crash;
                EXPECT_THAT(result.err, HasSubstr("the recorder crashed"));
            }
        }
    }
}

TEST_F(RecorderFaults, ACrashAfterTheProgramHasEndedKeepsItsStatus) {
    const Result result = run(crashing("late abort", with_fault("names", {}, "kill -KILL $$")), {folder.path()});
    EXPECT_EQ(result.status, 128 + SIGKILL);
    EXPECT_THAT(result.err, HasSubstr("the recorder crashed (SIGABRT)"));
    EXPECT_EQ(view("summary")["complete"], false);
}

TEST_F(RecorderFaults, SignalsStillReachTheProgramAfterACrash) {
    const std::string ending = "trap 'exit 9' TERM; echo waiting >&2; while sleep 0.05; do :; done";
    Subprocess recorder(crashing("abort", with_fault("names", {}, ending)), {folder.path()});
    for (const std::string text : {"the recorder crashed", "waiting"}) {
        EXPECT_TRUE(eventually([&] { return recorder.err().find(text) != std::string::npos; })) << recorder.err();
    }
    ::kill(recorder.pid(), SIGTERM);
    EXPECT_EQ(recorder.wait().status, 9);
}

TEST_F(RecorderFaults, AnAbortThatIsSentIsNoCrash) {
    const Result result = run(with_fault("none", {}, "kill -ABRT $PPID"), {folder.path()});
    EXPECT_THAT(result.err, testing::Not(HasSubstr("crashed")));
    EXPECT_EQ(result.status, 128 + SIGABRT);
}

} // namespace
} // namespace memsample::test
