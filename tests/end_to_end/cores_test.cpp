// What is read from a session never depends on the cores that read it.

#include "end_to_end/cli_fixture.hpp"
#include "report/views.hpp"
#include "support/long_sessions.hpp"
#include "support/rank_files.hpp"

#include <sched.h>

namespace memsample::test {
namespace {

class Cores : public CliTest {
protected:
    void SetUp() override {
        cpu_set_t allowed;
        ASSERT_EQ(::sched_getaffinity(0, sizeof allowed, &allowed), 0);
        if (CPU_COUNT(&allowed) < 2) {
            GTEST_SKIP() << "there is only one core";
        }
    }

    void expect_same_on_one_core(const Words& arguments) const {
        const Result on_all = memsample(arguments);
        const Result on_one = run(Words{"taskset", "-c", std::to_string(::sched_getcpu()), program} + arguments);
        EXPECT_EQ(on_all.status, 0) << on_all.err;
        EXPECT_GT(on_all.out.size(), 20U);
        EXPECT_TRUE(on_one.out == on_all.out) << testing::PrintToString(arguments);
    }

    void expect_all_same_on_one_core(const std::string& path) const {
        for (const View& view : all_views()) {
            expect_same_on_one_core({"report", path, "--view", std::string(view.name), "--format", "json"});
        }
        expect_same_on_one_core({"export", path, "--format", "folded", "-o", "-"});
        expect_same_on_one_core({"diff", path, path, "--format", "json"});
    }
};

TEST_F(Cores, DoNotChangeTheViewsOfSamples) {
    SessionBuilder builder;
    write_long_samples(builder, 700'000);
    builder.finish();
    expect_all_same_on_one_core(builder.path());
}

TEST_F(Cores, DoNotChangeTheViewsOfATrace) {
    SessionBuilder builder;
    write_long_trace(builder, 10, 140'000);
    builder.finish();
    expect_all_same_on_one_core(builder.path());
}

TEST_F(Cores, DoNotChangeTheViewsOfRanks) {
    for (std::uint32_t rank = 0; rank < 40; ++rank) {
        RankFile{.rank = rank, .ranks = 40, .work = {{"a", 10'000}, {"b", 500 * rank}}}.write(folder / "ranks");
    }
    expect_all_same_on_one_core(folder / "ranks");
}

TEST_F(Cores, AreNotNeededWhereNoThreadCanStart) {
    SessionBuilder builder;
    write_long_samples(builder, 100'000);
    builder.finish();
    // The limit doesn't bind root, and another user may not reach the build, so both files go by their descriptors.
    std::filesystem::permissions(builder.path(), std::filesystem::perms::others_read,
                                 std::filesystem::perm_options::add);
    const std::string as_a_user = ::geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";
    const Result limited = run(
        {"sh", "-c",
         "exec " + as_a_user + R"( prlimit --nproc=1 /proc/self/fd/3 report /proc/self/fd/4 --view code 3<"$0" 4<"$1")",
         program, builder.path()});
    EXPECT_EQ(limited.status, 0) << limited.err;
    EXPECT_EQ(limited.out, memsample({"report", builder.path(), "--view", "code"}).out);
}

using Folders = CliTest;

TEST_F(Folders, AreReadWithNoRoomForACopyAndFewDescriptors) {
    for (std::uint32_t rank = 0; rank < 60; ++rank) {
        RankFile{.rank = rank, .ranks = 60, .work = {{"a", 1000}}}.write(folder / "ranks");
    }
    const Result result =
        run({"sh", "-c", R"(ulimit -n 16; TMPDIR=/nowhere exec "$0" report "$1" --totals --format json)", program,
             folder / "ranks"});
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.err, "");
    const Json totals = Json::parse(result.out);
    EXPECT_EQ(totals["rows"][0]["samples"], 60'000);
    EXPECT_EQ(totals["files"], 60);
    EXPECT_FALSE(totals.contains("findings"));
}

} // namespace
} // namespace memsample::test
