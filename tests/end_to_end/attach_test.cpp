#include "end_to_end/attach_fixture.hpp"

#include "support/loopback.hpp"
#include "support/units.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <set>

namespace memsample::test {
namespace {

using Attach = AttachTest;

TEST_F(Attach, NamesCodeAndDataThatPredateItAndFollowsNewThreads) {
    fs::copy(server, folder / "served");
    const auto target = start({folder / "served"});
    fs::remove(folder / "served");
    const auto recorder = start_recorder({"-p", pid_of(target)});
    ::kill(target->pid(), SIGUSR1);
    ASSERT_TRUE(eventually([&] { return row_with(view("objects"), "name", "late_table") != nullptr; }));
    ::kill(recorder->pid(), SIGINT);
    ASSERT_EQ(recorder->wait().status, 0);

    const Json objects = view("objects", {"--by", "thread,object"});
    for (const std::string thread : {"early", "late"}) {
        EXPECT_THAT(row_with(objects, "thread", thread)["name"].dump(), HasSubstr(thread + "_table"));
    }
    EXPECT_THAT(view("code")["rows"][0]["file"].dump(), HasSubstr("server.cpp"));
    const Json process = view("processes")["rows"][0];
    EXPECT_EQ(process["pid"], target->pid());
    EXPECT_EQ(process["command"], "served");
    EXPECT_EQ(process["user"], trim(run({"id", "-un"}).out));
    EXPECT_EQ(view("summary")["complete"], true);
    EXPECT_EQ(fs::status(session).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Attach, SamplesAgreeWithTheKernelsCpuTimeAndEndWithTheProcess) {
    const auto target = start({server});
    const auto recorder = start_recorder({"-p", pid_of(target)});
    ::kill(target->pid(), SIGTERM);
    ASSERT_EQ(recorder->wait().status, 0);
    const Json summary = view("summary");
    EXPECT_NEAR(summary["sampled_s"].get<double>() / summary["user_s"].get<double>(), 1, 0.3);
}

TEST_F(Attach, OneThreadAlone) {
    const auto target = start({server});
    ::kill(target->pid(), SIGUSR1);
    std::string late;
    ASSERT_TRUE(eventually([&] {
        for (const auto& task : fs::directory_iterator("/proc/" + pid_of(target) + "/task")) {
            late = trim(run({"cat", task.path() / "comm"}).out) == "late" ? task.path().filename().string() : late;
        }
        return !late.empty();
    }));
    ASSERT_EQ(record({}, {"-t", late, "--duration", "300ms"}).status, 0);
    const Json rows = view("code", {"--by", "thread"})["rows"];
    ASSERT_EQ(rows.size(), 1U);
    EXPECT_EQ(rows[0]["thread"], "late");
}

TEST_F(Attach, FiftyTimesAndAKilledRecorderNeverStopTheTarget) {
    const auto target = start({server});
    for (int round = 0; round < 50; ++round) {
        ASSERT_EQ(record({}, {"-p", pid_of(target), "--duration", "5ms"}).status, 0);
    }
    fs::remove(session);
    const auto recorder = start_recorder({"-p", pid_of(target)});
    EXPECT_THAT(run({"cat", "/proc/" + pid_of(target) + "/status"}).out, HasSubstr("TracerPid:\t0\n"));
    ::kill(recorder->pid(), SIGKILL);
    recorder->wait();
    ::kill(target->pid(), SIGTERM);
    EXPECT_THAT(target->wait().out, HasSubstr("\n0 interruptions"));
    EXPECT_GT(samples(), 0U);
}

TEST_F(Attach, RaisesTheDescriptorLimitAndGetsByWithoutEnough) {
    const auto target = start({server, "200"});
    const auto stranger = start({server});
    for (const std::string limit : {"-Sn", "-n"}) {
        const Result result = run(Words{"sh", "-c", "ulimit " + limit + " 256; exec \"$@\"", "sh"} +
                                  record_command({}, {"-p", pid_of(target), "--duration", "300ms"}));
        // Under a hard limit it must follow whole CPUs, which not every user may. A soft one is never a reason to fail.
        if (result.status != 0 && limit == "-n" && memsample({"record", "-a", "-o", "/dev/null", "true"}).status != 0) {
            EXPECT_THAT(result.err, HasSubstr("ulimit -n"));
            continue;
        }
        ASSERT_EQ(result.status, 0) << result.err;
        const Json rows = view("processes")["rows"];
        ASSERT_EQ(rows.size(), 1U) << limit;
        EXPECT_EQ(rows[0]["pid"], target->pid());
        EXPECT_THAT(view("objects")["rows"][0]["name"].dump(), HasSubstr("early_table"));
    }
}

TEST_F(Attach, ASharedPoolIsOneObjectByOffsetAndFunction) {
    const auto target = start({server, "pool"});
    const std::string partner(trim(target->out().substr(6)));
    ASSERT_EQ(record({}, {"-p", pid_of(target) + "," + partner, "-F", "8000", "--duration", "1.5s"}).status, 0);
    const Json report = view("mappings");
    const Json pool = report["mappings"][0];
    EXPECT_THAT(pool["name"].dump(), HasSubstr("shared memory"));
    EXPECT_EQ(pool["processes"], 2);
    EXPECT_EQ(pool["bytes"], 64 * mib);
    EXPECT_EQ(pool["resident_bytes"], 64 * mib);
    EXPECT_NEAR(pool["hot_bytes"].get<double>() / (12 * mib), 1, 0.25);
    EXPECT_GT(report["history"].size(), 1U);
    std::set<std::uint64_t> offsets;
    for (const Json& slice : report["rows"]) {
        if (slice["id"] == pool["id"] && slice["share"] > 0.02) {
            offsets.insert(slice["offset"].get<std::uint64_t>() / mib);
            EXPECT_THAT(slice["top_function"].dump(), HasSubstr(slice["offset"] == 0 ? "probe_index" : "update_rows"));
        }
    }
    EXPECT_THAT(offsets, testing::ElementsAre(0, 48, 52));
}

TEST_F(Attach, RefusalsNameTheirCause) {
    const std::string self = std::to_string(::getpid());
    for (const auto& [options, cause] :
         std::vector<std::pair<Words, std::string>>{{{"-p", "4194305"}, "no running process 4194305"},
                                                    {{"-p", "me"}, "'me' is not a number"},
                                                    {{"-p", self, "-a"}, "give only one"},
                                                    {{"-p", self, "--trace"}, "a program that memsample starts"},
                                                    {{"-C", "9999"}, "CPU 9999 is not online"},
                                                    {{"-G", "no/such/group"}, "cgroup"},
                                                    {{"-p", self, "--keep", "3"}, "--keep needs --switch-output"}}) {
        const Result result = record({}, options);
        EXPECT_NE(result.status, 0);
        EXPECT_THAT(result.err, HasSubstr(cause));
        EXPECT_FALSE(fs::exists(session));
    }
}

TEST_F(Attach, DoctorSaysWhatWillBeMissing) {
    shell("cp '" + server + "' bare; strip bare");
    const auto target = start({folder / "bare"});
    const Result result = memsample({"doctor", "-p", pid_of(target), "--format", "json"});
    ASSERT_EQ(result.status, 0) << result.err;
    const Json report = Json::parse(result.out);
    EXPECT_EQ(row_with(report, "check", "attach")["status"], "ok");
    EXPECT_THAT(row_with(report, "check", "symbols")["detail"].dump(), HasSubstr("bare"));
    EXPECT_EQ(row_with(report, "check", "heap")["status"], "missing");
}

TEST_F(Attach, TopShowsEachInterval) {
    const auto target = start({server});
    const Result result =
        memsample({"top", "-p", pid_of(target), "-d", "400ms", "-n", "2"}, {"TMPDIR=" + folder.path().string()});
    ASSERT_EQ(result.status, 0) << result.err;
    const Words lines = split(result.out, '\n');
    for (const std::string name : {"Processes", "early_table", " serve_early "}) {
        EXPECT_EQ(std::ranges::count_if(lines, [&](const auto& line) { return line.find(name) != std::string::npos; }),
                  2)
            << result.out;
    }
    EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Attach, RedisUnderItsOwnLoad) {
    if (!is_installed("redis-server")) {
        GTEST_SKIP() << "redis-server is not installed";
    }
    const std::string port = free_loopback_port();
    const Subprocess redis({"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""}, {folder.path()});
    ASSERT_TRUE(eventually([&] { return redis.out().find("Ready to accept") != std::string::npos; }));
    ASSERT_EQ(record({"redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q", "-t", "set,get", "-r", "1000000", "-n",
                      "600000", "-P", "64"},
                     {"-p", std::to_string(redis.pid())})
                  .status,
              0);
    EXPECT_GT(view("code", {"--by", "function", "--function", "dict*"})["rows"].at(0)["samples"], 20);
    EXPECT_NE(row_with(view("objects"), "name", "server"), nullptr);
    EXPECT_GT(view("mappings")["mappings"].at(0)["resident_bytes"], mib);
}

} // namespace
} // namespace memsample::test
