#include "end_to_end/attach_fixture.hpp"
#include "support/units.hpp"

#include <csignal>

namespace memsample::test {
namespace {

class WorkingSet : public AttachTest {
protected:
    /// The mapping of this size as a whole; null while there is none.
    Json mapping_of(std::uint64_t bytes) const {
        const Json mappings = view("mappings");
        for (const Json& row : mappings["mappings"]) {
            if (row["bytes"] == bytes && !row["touched_bytes"].is_null()) {
                return row;
            }
        }
        return nullptr;
    }

    /// The pool's touched MiB in each interval so far.
    std::vector<double> history() const {
        std::vector<double> touched;
        const Json pool = mapping_of(64 * mib);
        const Json mappings = view("mappings");
        for (const Json& row : mappings["history"]) {
            if (!pool.is_null() && row["id"] == pool["id"]) {
                touched.push_back(mib_of(row["touched_bytes"]));
            }
        }
        return touched;
    }

    void wait_for_intervals(std::size_t more) const {
        const std::size_t wanted = history().size() + more;
        ASSERT_TRUE(eventually([&] { return history().size() >= wanted; }));
    }

    static void stop(const std::unique_ptr<Subprocess>& recorder) {
        ::kill(recorder->pid(), SIGTERM);
        const Result result = recorder->wait();
        ASSERT_EQ(result.status, 0) << result.err;
    }

    static double mib_of(const Json& bytes) { return bytes.get<double>() / mib; }

    std::string cold = built("tests/workloads/cold");
};

TEST_F(WorkingSet, OfARunningServerIsAllThatItTouchedInTheWholeTime) {
    const auto target = start({cold});
    const auto recorder = start_recorder({"-p", pid_of(target), "--working-set"});
    wait_for_intervals(1);
    ::kill(target->pid(), SIGUSR1);
    ASSERT_TRUE(eventually([&] { return history().back() > 7.5; }));
    stop(recorder);

    const Json pool = mapping_of(64 * mib);
    EXPECT_NEAR(mib_of(pool["touched_bytes"]), 8, 0.2);
    EXPECT_EQ(pool["touched_bytes_high"], pool["touched_bytes"]);
    EXPECT_EQ(pool["resident_bytes"], 64 * mib);
    EXPECT_NEAR(history().front(), 4, 0.2);
    // No sample shows this one.
    EXPECT_EQ(mapping_of(16 * mib)["touched_bytes"], 0);
    const Json objects = view("objects");
    EXPECT_NEAR(mib_of(row_with(objects, "name", "variable")["touched_bytes"]), 2, 0.2);
    EXPECT_EQ(row_with(objects, "name", pool["name"])["touched_bytes"], pool["touched_bytes"]);
    EXPECT_THAT(memsample({"report", session}).out, testing::ContainsRegex("are[ \n]+cold"));
}

TEST_F(WorkingSet, InFixedIntervalsIsEachIntervalsOwnAndBoundsTheWhole) {
    const auto target = start({cold});
    const auto recorder = start_recorder({"-p", pid_of(target), "--working-set-every", "300ms"});
    wait_for_intervals(1);
    ::kill(target->pid(), SIGUSR1);
    wait_for_intervals(6);
    stop(recorder);

    const std::vector<double> touched = history();
    EXPECT_NEAR(touched.front(), 4, 0.2);
    EXPECT_NEAR(touched.at(touched.size() - 2), 4, 0.2);
    EXPECT_LE(mapping_of(64 * mib)["touched_bytes"], 8 * mib);
    EXPECT_GE(mapping_of(64 * mib)["touched_bytes_high"], 8 * mib);
}

TEST_F(WorkingSet, OfALaunchedProgramHasBothTheIntervalsAndTheWhole) {
    const auto recorder =
        std::make_unique<Subprocess>(record_command({cold}, {"--working-set"}), Launch{folder.path()});
    ASSERT_TRUE(eventually([&] { return samples_so_far() > 0; }));
    wait_for_intervals(3);
    stop(recorder);

    EXPECT_EQ(mapping_of(64 * mib)["touched_bytes"], 64 * mib);
    EXPECT_THAT(mapping_of(64 * mib)["name"].dump(), HasSubstr("filled_mapping"));
    EXPECT_NEAR(history().at(2), 4, 0.2);
}

TEST_F(WorkingSet, OfSharedMemoryIsWhatAllItsProcessesTouchedBetweenThem) {
    const auto target = start({cold, "shared"});
    const auto recorder = start_recorder({"-p", pid_of(target), "--working-set"});
    wait_for_intervals(1);
    stop(recorder);

    const Json pool = mapping_of(64 * mib);
    EXPECT_EQ(pool["processes"], 3);
    EXPECT_EQ(pool["resident_bytes"], 64 * mib);
    EXPECT_NEAR(mib_of(pool["touched_bytes"]), 16, 0.5);
    // The kernel may also count a page for the parent when a child first maps it in.
    EXPECT_THAT(mib_of(pool["touched_bytes_high"]), testing::AllOf(testing::Ge(16), testing::Le(32)));
}

TEST_F(WorkingSet, IsMeasuredOnlyWhenAskedFor) {
    const auto target = start({cold});
    ASSERT_EQ(record({}, {"-p", pid_of(target), "--duration", "300ms"}).status, 0);
    EXPECT_TRUE(view("mappings")["mappings"][0]["touched_bytes"].is_null());
    const std::string referenced = run({"grep", "^Referenced", "/proc/" + pid_of(target) + "/smaps_rollup"}).out;
    EXPECT_GT(std::stoul(referenced.substr(referenced.find(' '))), 100 * kib);
    EXPECT_EQ(memsample({"record", "-a", "--working-set", "true"}).status, 2);
}

TEST_F(WorkingSet, EachFileOfARotationHasItsOwn) {
    const auto target = start({cold});
    session = folder / "files";
    ASSERT_EQ(record({}, {"-p", pid_of(target), "--working-set", "--switch-output", "400ms", "--duration", "1s", "-o",
                          session + "/"})
                  .status,
              0);
    EXPECT_GE(history().size(), 2);
    EXPECT_NEAR(mib_of(mapping_of(64 * mib)["touched_bytes"]), 4, 0.2);
}

using Descendants = WorkingSet;

TEST_F(Descendants, ThatRunAlreadyAreSampled) {
    const auto master = start({"sh", "-c", "\"$0\" shared; true", cold});
    ASSERT_EQ(record({}, {"-p", pid_of(master), "--duration", "500ms"}).status, 0);
    const Json processes = view("processes");
    EXPECT_EQ(processes["rows"][0]["command"], "worker");
    EXPECT_EQ(processes["rows"][1]["command"], "worker");
    const Json summary = view("summary");
    EXPECT_THAT(summary["target"].dump(), HasSubstr("and 3 descendants"));
    EXPECT_NEAR(summary["sampled_s"].get<double>() / summary["user_s"].get<double>(), 1, 0.3);

    ASSERT_EQ(record({}, {"-p", pid_of(master), "--no-descendants", "--duration", "200ms"}).status, 0);
    EXPECT_EQ(samples(), 0);
}

TEST_F(Descendants, LeaveOutTheRecorder) {
    shell(shell_command(
              {program, "record", "-q", "-o", session, "--source", "timer", "-F", "4000", "--duration", "300ms"}) +
          " -p $$; true");
    EXPECT_EQ(row_with(view("processes"), "command", "memsample"), nullptr);
}

} // namespace
} // namespace memsample::test
