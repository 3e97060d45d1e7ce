#include "end_to_end/cli_fixture.hpp"
#include "support/units.hpp"

#include <grp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <set>

namespace memsample::test {
namespace {

using Record = RecordTest;

void set_limit(int resource, rlim_t value) {
    const rlimit limit{value, value};
    ::setrlimit(resource, &limit);
}

/// Each CPU has a ring of its own to fill.
void stay_on_this_cpu() {
    cpu_set_t cpus{};
    CPU_SET(::sched_getcpu(), &cpus);
    ::sched_setaffinity(0, sizeof cpus, &cpus);
}

std::string findings_of(const Json& summary) {
    return summary["findings"].dump();
}

TEST_F(Record, SaysWhatItDidAndHowToOpenTheFile) {
    const Result result = memsample({"record", kernels, "0.2", "gather"});
    const Words lines = split(trim(result.err), '\n');
    ASSERT_EQ(lines.size(), 3U) << result.err;
    if (!fs::exists("/sys/bus/event_source/devices/cpu") && !fs::exists("/sys/bus/event_source/devices/cpu_core")) {
        EXPECT_THAT(lines[0], HasSubstr("source timer"));
    }
    EXPECT_THAT(lines[1], testing::ContainsRegex("samples.* [0-9]+ lost, .*B; estimated cost"));
    EXPECT_THAT(lines[2], testing::ContainsRegex("memsample report kernels-[0-9]{8}-[0-9]{6}.msample"));
    EXPECT_EQ(fs::status(folder / split(lines[2], ' ').back()).permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_THAT(memsample({"report"}).out, testing::AllOf(HasSubstr("gather_array"), HasSubstr("user"),
                                                          HasSubstr("system"), HasSubstr("elapsed")));
}

TEST_F(Record, ExitsAsTheProgramDidAndTheFileOpens) {
    const std::vector<std::pair<Words, int>> cases{{{"sh", "-c", "exit 7"}, 7},
                                                   {{"sh", "-c", "ulimit -c 0; kill -SEGV $$"}, 139},
                                                   {{"no-such-program"}, 127},
                                                   {{source("README.md")}, 126}};
    for (const auto& [command, status] : cases) {
        EXPECT_EQ(record(command).status, status);
        const Json summary = view("summary");
        EXPECT_EQ(summary["exit_status"], status);
        EXPECT_EQ(summary["complete"], true);
    }
    EXPECT_TRUE(fs::exists(session + ".old"));
}

TEST_F(Record, TheProgramFindsItsSurroundingsAsTheyAreAlone) {
    const Words probe{
        "sh",
        "-c",
        "env; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -a; printf '<%s>' \"$@\"; echo e >&2",
        "sh",
        "[a,b]",
        "--",
        "-o",
        ""};
    const Launch odd{folder.path(), {}, [] {
                         std::signal(SIGHUP, SIG_IGN);
                         std::signal(SIGCHLD, SIG_IGN);
                         ::close(STDIN_FILENO);
                     }};
    const Result alone = run(probe, odd);
    const Result recorded = run(record_command(probe, {"-q"}), odd);
    ASSERT_THAT(alone.out, HasSubstr("<[a,b]>"));
    EXPECT_EQ(recorded.out, alone.out);
    EXPECT_EQ(recorded.err, alone.err);
    EXPECT_EQ(recorded.status, alone.status);
}

TEST_F(Record, StoresNoEnvironment) {
    ASSERT_EQ(record({kernels, "0.1", "small"}, {"-g"}, {"TOKEN=hunter2"}).status, 0);
    EXPECT_THAT(read_file(session) + view("summary").dump(), testing::Not(HasSubstr("hunter2")));
}

TEST_F(Record, ASignalReachesTheProgramOnceHoweverItIsSent) {
    for (const int signal : {SIGINT, SIGTERM}) {
        for (const bool to_group : {true, false}) {
            Subprocess recorder(record_command({behaviours, "signals"}));
            ASSERT_TRUE(eventually([&] { return recorder.out() == "ready\n"; }));
            ::kill(to_group ? -recorder.pid() : recorder.pid(), signal);
            const Result result = recorder.wait();
            EXPECT_EQ(result.out, "ready\n1\n") << signal << (to_group ? " to the group" : " to the recorder");
            EXPECT_EQ(result.status, 3);
            EXPECT_EQ(view("summary")["complete"], true);
        }
    }
}

TEST_F(Record, SigkillLeavesTheFlushedSamplesAndTheProgram) {
    Subprocess recorder(record_command({"sh", "-c", "\"$0\" 2 gather; echo survived", kernels}));
    ASSERT_TRUE(eventually([&] { return samples_so_far() > 0; }));
    ::kill(recorder.pid(), SIGKILL);
    EXPECT_EQ(recorder.wait().status, 137);
    EXPECT_EQ(view("summary")["complete"], false);
    EXPECT_THAT(memsample({"report", session}).err, HasSubstr("incomplete"));
    EXPECT_EQ(view("objects")["rows"][0]["name"], "gather_array");
    EXPECT_TRUE(eventually([&] { return recorder.out().ends_with("survived\n"); }));
}

TEST_F(Record, AtMaxSizeTheProgramRunsOnAndTheFileSaysItWasCut) {
    const Result result = record({"sh", "-c", "\"$0\" 1 gather; exit 5", kernels}, {"--max-size", "16K", "-F", "9000"});
    EXPECT_EQ(result.status, 5);
    EXPECT_THAT(result.err, HasSubstr("cut short"));
    EXPECT_LE(fs::file_size(session), 16 * kib);
    const Json summary = view("summary");
    EXPECT_EQ(summary["complete"], false);
    EXPECT_THAT(summary["notes"].dump(), HasSubstr("--max-size"));
    EXPECT_GT(summary["rows"][0]["samples"], 100);
}

TEST_F(Record, WhenWritesFailTheProgramRunsOnAndTheFileSaysItWasCut) {
    const Result result = run(record_command({kernels, "1", "gather"}, {"-F", "5000"}),
                              {folder.path(), {}, [] { set_limit(RLIMIT_FSIZE, 8 * kib); }});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr("cut short"));
    EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("disk was full"));
    EXPECT_GT(samples(), 100U);
}

TEST_F(Record, AStoppedRecordersLossShowsInTheSummaryAndOnTheTimeline) {
    // Stopped in mid-run, and then until after the program has ended, when the kernel writes no record of the loss.
    for (const std::string afterwards : {"kill -CONT $PPID; \"$0\" 0.3 small", "(sleep 0.2; kill -CONT $PPID) &"}) {
        run(record_command(
                {"sh", "-c", "\"$0\" 0.1 small; kill -STOP $PPID; \"$0\" 1.5 small; " + afterwards, kernels}),
            {folder.path(), {}, stay_on_this_cpu});
        const Json summary = view("summary");
        EXPECT_GT(summary["rows"][0]["lost"], 500);
        EXPECT_NEAR(summary["rows"][0]["lost"].get<double>() + summary["rows"][0]["samples"].get<double>(),
                    summary["user_s"].get<double>() * 2000, 800);
        EXPECT_THAT(findings_of(summary), HasSubstr("lost"));
        EXPECT_EQ(view("heatmap")["gaps"][0]["kind"], "lost");
        EXPECT_THAT(memsample({"report", session, "--view", "heatmap"}).out, HasSubstr("XXX"));
    }
}

TEST_F(Record, FourRecordersOfAnOrdinaryUserShareLittleLockedMemory) {
    if (to_number(read_file("/proc/sys/kernel/perf_event_paranoid")) > 2U) {
        GTEST_SKIP() << "kernel.perf_event_paranoid keeps ordinary users out";
    }
    fs::copy(program, folder / "memsample");
    fs::copy(kernels, folder / "kernels");
    const Launch ordinary{folder.path(), {}, [] {
                              constexpr uid_t nobody = 65534;
                              set_limit(RLIMIT_MEMLOCK, 64 * kib);
                              if (::geteuid() == 0 &&
                                  (::setgroups(0, nullptr) != 0 || ::setgid(nobody) != 0 || ::setuid(nobody) != 0)) {
                                  ::_exit(99);
                              }
                          }};
    std::list<Subprocess> recorders;
    for (int count = 0; count < 4; ++count) {
        recorders.emplace_back(Words{"./memsample", "record", "--source", "timer", "./kernels", "0.4", "gather"},
                               ordinary);
    }
    std::set<std::string> files;
    for (Subprocess& recorder : recorders) {
        const Result result = recorder.wait();
        ASSERT_EQ(result.status, 0) << result.err;
        session = *files.insert(split(trim(result.err), ' ').back()).first;
        EXPECT_EQ(view("objects")["rows"][0]["name"], "gather_array");
    }
    EXPECT_EQ(files.size(), 4U);
}

TEST_F(Record, TimeThatSamplesMissedIsOnTheFirstScreen) {
    record({behaviours, "short-threads"}, {"-F", "100"});
    EXPECT_THAT(memsample({"report"}).out, testing::AllOf(HasSubstr("Samples missed"), HasSubstr("2,001 threads")));
    record({behaviours, "kernel"});
    EXPECT_THAT(memsample({"report"}).out, HasSubstr("was in the kernel"));
    ASSERT_EQ(record({kernels, "0.5", "small"}).status, 0);
    EXPECT_THAT(findings_of(view("summary")), testing::Not(HasSubstr("kernel-time")));
}

TEST_F(Record, ASeccompDenialIsNamedBeforeLaunch) {
    const Result result = run({behaviours, "seccomp", program, "record", "echo", "ran"}, {folder.path()});
    EXPECT_EQ(result.status, 125);
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("Seccomp: 2"), HasSubstr("perf_event_open")));
    EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Record, AProgramThatOnlySleepsIsSaidToHaveNoSamples) {
    EXPECT_THAT(record({"sleep", "0.2"}, {"-F", "50"}).err,
                testing::AllOf(HasSubstr("no samples"), HasSubstr("slept")));
    EXPECT_THAT(memsample({"report"}).out, HasSubstr("no samples"));
}

TEST_F(Record, FollowsForksAndExecs) {
    const Result result = record({"sh", "-c", "\"$0\" fork; exec \"$1\" 0.2 gather", behaviours, kernels});
    for (const std::string& pid : split(split(result.out, '\n').at(0), ' ')) {
        EXPECT_EQ(view("objects", {"--pid", pid})["rows"][0]["name"], "[stack of thread " + pid + "]");
    }
    EXPECT_FALSE(row_with(view("objects"), "name", "gather_array").is_null());
}

TEST_F(Record, ADelaySkipsTheStartButKeepsItsMappings) {
    record({"sh", "-c", "\"$0\" 0.05 stream; sleep 1.5; \"$0\" 0.2 gather", kernels}, {"-D", "1.4s"});
    const Json objects = view("objects");
    EXPECT_EQ(objects["rows"][0]["name"], "gather_array");
    EXPECT_TRUE(row_with(objects, "name", "stream_array").is_null());
    record({kernels, "0.6", "gather"}, {"-D", "200"});
    EXPECT_EQ(view("objects")["rows"][0]["name"], "gather_array");
    EXPECT_GE(view("heatmap")["rows"][0]["end_s"], 0.2);
}

TEST_F(Record, AfterTheDurationTheFileIsCompleteAndTheProgramRunsOn) {
    Subprocess recorder(record_command({behaviours, "signals"}, {"--duration", "300ms"}));
    ASSERT_TRUE(eventually([&] { return recorder.err().find("open it with") != std::string::npos; }));
    const Json summary = view("summary");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_GE(summary["duration_s"], 0.3);
    EXPECT_GT(summary["user_s"], 0);
    ::kill(recorder.pid(), SIGTERM);
    EXPECT_EQ(recorder.wait().status, 3);
}

TEST_F(Record, AScriptTurnsSamplingOnAndOff) {
    const std::string script = R"(tell() { echo "$1" >commands; read -r reply <acks; }
        "$0" 0.1 stream; tell enable; "$0" 0.2 gather; tell disable; "$0" 0.1 stores)";
    const Result result = record({"sh", "-c", script, kernels}, {"-D", "-1", "--control", "fifo:commands,acks"});
    EXPECT_EQ(result.status, 0) << result.err;
    const Json objects = view("objects");
    EXPECT_EQ(objects["rows"][0]["name"], "gather_array");
    EXPECT_TRUE(row_with(objects, "name", "stream_array").is_null());
    EXPECT_TRUE(row_with(objects, "name", "store_array").is_null());
    EXPECT_EQ(view("summary")["gaps"].size(), 2U);
    EXPECT_FALSE(fs::exists(folder / "commands"));
}

TEST_F(Record, TheRateFollowsTheOptions) {
    const auto period = [&](const Words& options) {
        record({"true"}, options);
        return view("summary")["rows"][0]["period"].get<double>();
    };
    EXPECT_DOUBLE_EQ(period({"-F", "0.5k"}), 0.002);
    EXPECT_DOUBLE_EQ(period({"-c", "3ms"}), 0.003);
    EXPECT_GT(period({"--budget", "0.01%"}), 5 * period({"--budget", "3"}));
}

TEST_F(Record, OutputNamesExpand) {
    const Result result = memsample({"record", "-q", "-o", "r%r-%j-%p-%%.msample", "sh", "-c", "echo $$"},
                                    {"PMI_RANK=3", "SLURM_JOB_ID=77"});
    EXPECT_TRUE(fs::exists(folder / fmt::format("r3-77-{}-%.msample", trim(result.out))));
    fs::create_symlink("elsewhere", folder / "link");
    EXPECT_THAT(memsample({"record", "-o", "link", "true"}).err, HasSubstr("symbolic link"));
    EXPECT_THAT(memsample({"record", "-o", "no/folder", "true"}).err, HasSubstr("No such file"));
}

} // namespace
} // namespace memsample::test
