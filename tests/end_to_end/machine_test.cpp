// System-wide recording, and what root must not trust. Only the tests' own processes are asserted on.
#include "end_to_end/attach_fixture.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

namespace memsample::test {
namespace {

using Machine = MachineTest;

class AsRoot : public MachineTest {
protected:
    void SetUp() override {
        if (::geteuid() != 0) {
            GTEST_SKIP() << "it needs root";
        }
        MachineTest::SetUp();
    }
    const std::string as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";
};

TEST_F(Machine, NamesRunningShortLivedAndKernelCode) {
    const auto target = start({server});
    shell("cc -O2 -g $src/spin.c -o brief-spin");
    ASSERT_EQ(
        record({"sh", "-c",
                "for i in $(seq 100); do ./brief-spin 3; done; dd if=/dev/zero of=/dev/null bs=1M count=3000 2>&1"},
               {"-a"})
            .status,
        0);
    EXPECT_THAT(view("objects", {"--pid", pid_of(target)})["rows"][0]["name"].dump(), HasSubstr("early_table"));
    const Json brief = view("processes", {"--command", "brief-spin"});
    EXPECT_GT(brief["rows"].size(), 60U);
    EXPECT_EQ(view("objects", {"--command", "brief-spin"})["rows"][0]["name"], "spin_table");
    EXPECT_EQ(view("processes", {"--by", "command", "--command", "brief-*"})["rows"][0]["processes"],
              brief["rows"].size());
    const Json top = view("code", {"--command", "dd", "--by", "function"})["rows"][0];
    EXPECT_EQ(top["module"], "[kernel]");
    EXPECT_EQ(top["function"].is_null(), run({"head", "-c", "16", "/proc/kallsyms"}).out == std::string(16, '0'));
}

TEST_F(Machine, OnlyTheChosenCpu) {
    const auto target = start({"taskset", "-c", "0", server});
    ASSERT_EQ(record({}, {"-C", "0", "--all-user", "--duration", "300ms"}).status, 0);
    EXPECT_GT(dump({"--pid", pid_of(target)}).size(), 50U);
    for (const auto& row : dump()) {
        ASSERT_EQ(row.at("cpu"), "0");
    }
}

TEST_F(AsRoot, ACgroupAndNothingElse) {
    const std::string mount(
        trim(run({"sh", "-c", "findmnt -nfo TARGET -t cgroup -O perf_event || findmnt -nfo TARGET -t cgroup2"}).out));
    const std::string name = "memsample-test-" + std::to_string(::getpid());
    const fs::path group = fs::path(mount) / name;
    if (mount.empty() || ::mkdir(group.c_str(), S_IRWXU) != 0) {
        GTEST_SKIP() << "no cgroup can be made";
    }
    {
        const auto outside = start({server});
        const auto inside = start({server});
        std::ofstream(group / "cgroup.procs") << inside->pid();
        EXPECT_EQ(record({}, {"-G", name, "--duration", "400ms"}).status, 0);
        const Json rows = view("processes")["rows"];
        EXPECT_EQ(rows.size(), 1U);
        EXPECT_EQ(rows[0]["pid"], inside->pid());
        EXPECT_EQ(rows[0]["cgroup"], "/" + name);
        EXPECT_EQ(view("processes", {"--cgroup", name, "--by", "cgroup"})["rows"].size(), 1U);
    }
    EXPECT_TRUE(eventually([&] { return ::rmdir(group.c_str()) == 0; }));
}

TEST_F(AsRoot, ContainersAndReusedPidsKeepTheirNames) {
    if (run({"unshare", "-mpf", "--mount-proc", "true"}).status != 0) {
        GTEST_SKIP() << "no namespace can be made";
    }
    shell("mkdir box; cc -O2 -g $src/spin.c -o first; cc -O2 -g -Dspin_table=other_table $src/spin.c -o second");
    // The recorder has a pid namespace to itself, whose next number can be set.
    const std::string script = "mount -t tmpfs none box; cp first second box; for name in first second; do "
                               "echo 499 > /proc/sys/kernel/ns_last_pid; box/$name 200; done";
    const Result result =
        run(Words{"unshare", "-pf", "--mount-proc"} + record_command({"unshare", "-m", "sh", "-ec", script}, {"-a"}),
            {folder.path()});
    if (result.err.find("cannot create /proc/sys/kernel/ns_last_pid") != std::string::npos) {
        GTEST_SKIP() << result.err;
    }
    ASSERT_EQ(result.status, 0) << result.err;
    const Json rows = view("processes", {"--pid", "500"});
    EXPECT_EQ(row_with(rows, "command", "first")["top_object"], "spin_table");
    EXPECT_EQ(row_with(rows, "command", "second")["top_object"], "other_table");
}

TEST_F(AsRoot, NeverWritesThroughAPlantedLink) {
    shell("mkdir safe; echo precious > safe/s.msample; " + as_nobody + "ln -s safe trap; " + as_nobody +
          "ln -s safe/s.msample s.msample");
    for (const Words& options :
         {Words{"-o", "trap/s.msample"}, Words{"-o", "s.msample"}, Words{"-o", "trap/", "--switch-output", "1s"},
          Words{"-o", "x", "--control", "fifo:trap/control"}}) {
        const Result result = memsample(Words{"record"} + options + Words{"true"});
        EXPECT_EQ(result.status, 125);
        EXPECT_THAT(result.err, HasSubstr("link"));
    }
    EXPECT_THAT(memsample({"symbolize", "s.msample"}).err, HasSubstr("link"));
    EXPECT_EQ(run({"ls", folder / "safe"}).out, "s.msample\n");
    EXPECT_EQ(read_file(folder / "safe/s.msample"), "precious\n");
}

TEST_F(AsRoot, SurvivesFifosAndAMalformedBinary) {
    shell(
        "cc -O2 -g -gsplit-dwarf -c $src/spin.c; cc spin.o -o split; rm spin.dwo; mkfifo spin.dwo; cp split split-own\n"
        "cc -O2 -g $src/spin.c -o linked; cp linked bent; cp linked supplemented; objcopy --only-keep-debug linked "
        "linked.debug\n"
        "strip -g linked; objcopy --add-gnu-debuglink=linked.debug linked; rm linked.debug; mkfifo linked.debug\n"
        "printf 'spin.dwo\\0abcdefgh' > link; objcopy --add-section .gnu_debugaltlink=link supplemented\n"
        "chown 65534 split linked bent supplemented");
    // The loader reads nothing of the debug info, the symbols or the section headers, which come last.
    std::string bent = read_file(folder / "bent");
    for (std::size_t at = bent.find("GCC: "); at < bent.size(); at += 7) {
        bent[at] = static_cast<char>(at * 151);
    }
    write_file(folder / "bent", bent);
    ASSERT_EQ(record({"sh", "-ec",
                      "for name in split split-own linked supplemented bent; do " + as_nobody + "./$name 100; done"},
                     {"-a"})
                  .status,
              0);
    for (const std::string name : {"split", "split-own", "linked", "supplemented"}) {
        const Json process = view("processes", {"--command", name})["rows"][0];
        EXPECT_EQ(process["top_object"], "spin_table") << name;
        EXPECT_EQ(process["user"], "nobody");
    }
    EXPECT_GT(view("processes", {"--command", "bent"})["rows"][0]["samples"], 20);
}

TEST_F(AsRoot, AnOrdinaryUserIsToldWhatItTakes) {
    if (trim(run({"cat", "/proc/sys/kernel/perf_event_paranoid"}).out) != "2") {
        GTEST_SKIP() << "perf_event_paranoid is not 2";
    }
    const auto target = start({server});
    fs::copy(program, folder / "memsample");
    for (const auto& [options, remedy] :
         std::map<std::string, std::string>{{"-a", "perf_event_paranoid=0"},
                                            {"-p " + pid_of(target), "user root's"},
                                            {"--kernel true", "perf_event_paranoid=1"}}) {
        const Result result = run({"sh", "-c", as_nobody + "./memsample record " + options}, {folder.path()});
        EXPECT_EQ(result.status, 125);
        EXPECT_THAT(result.err, HasSubstr(remedy));
    }
}

} // namespace
} // namespace memsample::test
