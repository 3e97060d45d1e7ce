#include "end_to_end/cli_fixture.hpp"
#include "end_to_end/terminal_shell.hpp"

#include <csignal>

namespace memsample::test {
namespace {

/// Preloaded into the recorder, it makes its threads hang, crawl or throw, as $FAULT says.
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
template <class Function> static Function* next(Function*, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Only the search for names reads debug information.
extern "C" void* dwarf_begin_elf(void* elf, int command, void* group) {
    if (is_due("names hang")) hang();
    if (is_due("names throw")) throw std::bad_alloc();
    return next(dwarf_begin_elf, "dwarf_begin_elf")(elf, command, group);
}

// Only the conversion reads a binary's unwind tables.
extern "C" int dwarf_next_cfi(void* a, void* b, bool c, long d, void* e, void* f) {
    if (is_due("conversion hangs")) hang();
    if (is_due("conversion throws")) throw std::bad_alloc();
    static const auto real = next(dwarf_next_cfi, "dwarf_next_cfi");
    return real(a, b, c, d, e, f);
}

// The conversion decodes the code around each new site.
extern "C" int ZydisDecoderDecodeFull(void* a, void* b, long c, void* d, void* e) {
    static const auto real = next(ZydisDecoderDecodeFull, "ZydisDecoderDecodeFull");
    static const bool crawls = is_due("conversion crawls");
    if (crawls) usleep(200);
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

    Words with_fault(const std::string& fault, const Words& options = {}) const {
        const Words command{"sh", "-c", "\"$0\" 0.1 gather >/dev/null; echo ran; exit 7", kernels};
        return Words{"env", "FAULT=" + fault, "ASAN_OPTIONS=verify_asan_link_order=0", "LD_PRELOAD=./faults.so"} +
               record_command(command, options);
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

} // namespace
} // namespace memsample::test
