#include "end_to_end/cli_fixture.hpp"
#include "end_to_end/terminal_shell.hpp"

#include <csignal>

namespace memsample::test {
namespace {

/// Each test runs a program alone, which shows that its expectations are right, and then recorded.
class JobControl : public RecordTest, public testing::WithParamInterface<bool> {
protected:
    void SetUp() override {
        RecordTest::SetUp();
        if (!is_installed("bash") || !is_installed("python3")) {
            GTEST_SKIP() << "it needs bash and python3";
        }
        terminal.emplace(folder.path());
    }

    /// Starts a Python program in the foreground. The shell reports the status when it has the terminal again.
    void start(const std::string& script, const Words& options = {}) {
        write_file(folder / "job.py",
                   "import os, signal, sys\nprint('pid', os.getpid(), 'ready', flush=True)\n" + script);
        const Words command{std::string(trim(run({"python3", "-c", "import sys; print(sys.executable)"}).out)),
                            "job.py"};
        enter(shell_command(GetParam() ? record_command(command, options) : command));
        ASSERT_TRUE(terminal->shows("pid "));
        pid = std::stoi(terminal->text_until(" ready"));
    }
    void enter(const std::string& command) { terminal->type(command + "; echo status=$?.\n"); }
    testing::AssertionResult has_status(int status) { return terminal->shows(fmt::format("status={}.", status)); }
    bool job_becomes(const std::string& state) {
        return eventually([&] {
            terminal->type("jobs; echo listed\n");
            return terminal->text_until("listed").find(state) != std::string::npos;
        });
    }

    std::optional<TerminalShell> terminal;
    pid_t pid = 0;
};

TEST_P(JobControl, AProgramThatStopsItselfGivesTheShellItsTerminalBack) {
    start("for name in 'SIGSTOP', 'SIGTSTP', 'SIGTTIN', 'SIGTTOU', 'SIGSTOP':\n"
          "    os.kill(os.getpid(), getattr(signal, name))\n"
          "sys.exit(7)\n");
    for (const int signal : {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGSTOP}) {
        ASSERT_TRUE(has_status(128 + signal));
        enter("fg");
    }
    EXPECT_TRUE(has_status(7));
}

TEST_P(JobControl, CtrlZThenBgThenFg) {
    start("print('got', input())\n");
    terminal->type("\x1a");
    ASSERT_TRUE(has_status(128 + SIGTSTP));
    // It reads in the background, and so stops again.
    terminal->type("bg\n");
    ASSERT_TRUE(eventually([&] {
        terminal->type("jobs -l; echo listed\n");
        return terminal->text_until("listed").find("tty input") != std::string::npos;
    }));
    enter("fg");
    terminal->type("word\n");
    EXPECT_TRUE(terminal->shows("got word"));
    EXPECT_TRUE(has_status(0));
}

TEST_P(JobControl, AProgramThatCatchesCtrlZIsNotStopped) {
    start("signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])\n"
          "print('waiting', flush=True)\n"
          "signal.sigwait([signal.SIGTSTP])\n"
          "print('caught', flush=True)\n"
          "input()\n"
          "sys.exit(5 + len(signal.sigpending()))\n");
    ASSERT_TRUE(terminal->shows("waiting"));
    terminal->type("\x1a");
    ASSERT_TRUE(terminal->shows("caught"));
    terminal->type("\n");
    EXPECT_TRUE(has_status(5));
}

TEST_P(JobControl, ContinuingOrKillingOnlyTheProgramIsEnough) {
    for (const std::string stop : {"os.kill(os.getpid(), signal.SIGSTOP)", "os.kill(0, signal.SIGSTOP)"}) {
        for (const auto& [signal, state] :
             {std::pair(SIGCONT, "Exit 7"), {SIGKILL, GetParam() ? "Exit 137" : "Killed"}}) {
            start(stop + "\nsys.exit(7)\n");
            ASSERT_TRUE(has_status(128 + SIGSTOP));
            ::kill(pid, signal);
            ASSERT_TRUE(job_becomes(state)) << stop;
        }
    }
}

TEST_P(JobControl, ContinuingTheJobOrItsFirstProcessIsEnough) {
    for (const std::string stop : {"os.kill(os.getpid(), signal.SIGSTOP)", "os.kill(0, signal.SIGSTOP)"}) {
        for (const std::string target : {"%%", "$(jobs -p)"}) {
            start(stop + "\nsys.exit(7)\n");
            ASSERT_TRUE(has_status(128 + SIGSTOP));
            terminal->type("kill -CONT " + target + "\n");
            ASSERT_TRUE(job_becomes("Exit 7")) << stop << " " << target;
        }
    }
}

TEST_P(JobControl, AProgramWithAProcessGroupOfItsOwnKeepsTheTerminal) {
    start("os.setpgid(0, 0)\n"
          "print('got', input(), flush=True)\n"
          "os.kill(0, signal.SIGTSTP)\n"
          "print('got', input())\n");
    terminal->type("one\n");
    ASSERT_TRUE(terminal->shows("got one"));
    ASSERT_TRUE(has_status(128 + SIGTSTP));
    enter("fg");
    terminal->type("two\n");
    EXPECT_TRUE(terminal->shows("got two"));
    EXPECT_TRUE(has_status(0));
}

TEST_P(JobControl, ItStillWorksAfterTheRecordingHasEnded) {
    start("input()\nos.kill(os.getpid(), signal.SIGSTOP)\nsys.exit(7)\n", {"--duration", "10ms"});
    ASSERT_TRUE(eventually([&] { return !GetParam() || view("summary")["complete"] == true; }));
    terminal->type("\n");
    ASSERT_TRUE(has_status(128 + SIGSTOP));
    enter("fg");
    EXPECT_TRUE(has_status(7));
}

INSTANTIATE_TEST_SUITE_P(Program, JobControl, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "Recorded" : "Alone"; });

using StoppedProgram = RecordTest;

TEST_F(StoppedProgram, ItsTracedChildIsNotLeftWaitingForTheRecorder) {
    const std::string script = R"(
        (until grep -q 'State:.T' /proc/$PPID/status; do sleep 0.05; done
         i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done; kill -CONT $$) &
        kill -STOP $$; wait; echo continued)";
    Subprocess recorder(record_command({"sh", "-c", script}, {"--trace"}), {folder.path()});
    ASSERT_TRUE(eventually([&] { return recorder.out() == "continued\n"; })) << recorder.err();
    EXPECT_EQ(recorder.wait().status, 0);
}

} // namespace
} // namespace memsample::test
