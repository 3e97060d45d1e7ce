#include "end_to_end/cli_fixture.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace memsample::test {
namespace {

/// In each script, "$@" records a shell, which runs until the script creates the file `done`.
class Descriptors : public RecordTest {
protected:
    /// A recorder that held what the script waits for would never end.
    Result run_around(const std::string& script, const std::string& recorded, const Words& options = {}) const {
        fs::remove(folder / "done");
        const std::string waiting = recorded + "; until [ -e done ]; do sleep 0.01; done";
        Subprocess outer(Words{"sh", "-c", script + "; echo ended", "sh"} +
                             record_command({"sh", "-c", waiting}, options),
                         {folder.path()});
        if (!eventually([&] { return outer.out().ends_with("ended\n"); })) {
            ADD_FAILURE() << script << " never ended: " << outer.err();
            return {};
        }
        return outer.wait();
    }
};

TEST_F(Descriptors, APipeEndsWhenTheProgramClosesIt) {
    const std::vector<std::pair<std::string, std::string>> cases{{"", "exec >&-"},
                                                                 {"7>&1 >/dev/null", "exec 7>&-"},
                                                                 {"2>&1 >/dev/null", "exec 2>&-"},
                                                                 {"2>&1", "exec >/dev/null 2>&1"}};
    for (const auto& [redirection, closing] : cases) {
        run_around("\"$@\" " + redirection + " | { cat; touch done; }", closing);
        EXPECT_EQ(view("summary")["exit_status"], 0) << redirection;
    }
}

TEST_F(Descriptors, AWriterFindsThatTheProgramHasClosedItsInput) {
    run_around("{ yes; touch done; } | \"$@\"", "exec <&-");
    EXPECT_EQ(view("summary")["exit_status"], 0);
}

TEST_F(Descriptors, ALockIsFreeWhenTheProgramClosesIt) {
    if (!is_installed("flock")) {
        GTEST_SKIP() << "it needs flock";
    }
    for (const std::string number : {"9", "2"}) {
        const std::string locked_start = fmt::format("(exec {0}>lock; flock {0}; exec \"$@\")", number);
        run_around("rm -f started; " + locked_start +
                       " & until [ -e started ]; do :; done; flock lock touch done; wait",
                   "touch started; exec " + number + ">&-");
        EXPECT_EQ(view("summary")["exit_status"], 0) << number;
    }
}

TEST_F(Descriptors, APosixLockLastsForAsLongAsTheProgramHasItsFileOpen) {
    write_file(folder / "lock", "");
    const auto is_locked = [&] {
        const File lock = File::open(folder / "lock");
        struct flock whole = {.l_type = F_WRLCK};
        return ::fcntl(lock.descriptor(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    };
    const auto take_lock = [&] {
        const struct flock whole = {.l_type = F_WRLCK};
        if (const int opened = ::open("lock", O_RDWR); opened != 9) {
            ::dup2(opened, 9);
            ::close(opened);
        }
        ::fcntl(9, F_SETLK, &whole);
    };
    const std::string script = "echo started; until [ -e go-on ]; do sleep 0.01; done; exec 9>&-; sleep 100";
    Subprocess recorder(record_command({"sh", "-c", script}), {folder.path(), {}, take_lock});
    ASSERT_TRUE(eventually([&] { return recorder.out() == "started\n"; }));
    EXPECT_TRUE(is_locked());
    write_file(folder / "go-on", "");
    EXPECT_TRUE(eventually([&] { return !is_locked(); }));
}

TEST_F(Descriptors, TheClosingLinesReachAPipeThatIsStillRead) {
    // The outer shell keeps the pipe open, and the program goes on once the recorder has given it up.
    const Result result = run_around("{ \"$@\"; true; } 2>&1 | cat",
                                     "exec >&- 2>&-; until [ /proc/$PPID/fd/2 -ef /dev/null ]; do :; done; touch done");
    EXPECT_THAT(result.out, HasSubstr("open it with"));
}

TEST_F(Descriptors, ThoseThatOptionsNameStillWork) {
    session = "/dev/fd/8/through.msample";
    const Result result = run_around("mkfifo commands; \"$@\" 8<. 7<>commands",
                                     "echo ping >&7; read -r reply <acks; echo $reply; touch done",
                                     {"--control", "fifo:/dev/fd/7,/dev/fd/8/acks"});
    EXPECT_EQ(result.out, "ack\nended\n") << result.err;
    EXPECT_FALSE(fs::exists(folder / "acks"));
    session = folder / "through.msample";
    EXPECT_EQ(view("summary")["complete"], true);
}

TEST_F(Descriptors, ClosedStandardOnesReachTheProgramClosed) {
    const Words probe{"sh", "-c", "for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 1; done; exit 7"};
    EXPECT_EQ(run(Words{"sh", "-c", "exec \"$@\" <&- >&- 2>&-", "sh"} + record_command(probe)).status, 7);
    EXPECT_EQ(view("summary")["complete"], true);
}

} // namespace
} // namespace memsample::test
