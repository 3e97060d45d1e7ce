#include "end_to_end/attach_fixture.hpp"

#include "store/join/run_files.hpp"
#include "support/clock_time.hpp"

namespace memsample::test {
namespace {

using Rotation = AttachTest;

TEST_F(Rotation, NoFaultFallsBetweenTwoFilesAndEachStandsAlone) {
    write_file(folder / "touch.c",
               "#include <unistd.h>\n static volatile char pages[6000][4096] __attribute__((aligned(4096)));\n"
               "int main(void) { for (int i = 0; i < 6000; ++i) { pages[i][0] = 1; usleep(100); } }");
    shell("cc -O1 -g touch.c -o touch");
    ASSERT_EQ(
        memsample({"record", "--source", "faults", "-c", "1", "--switch-output", "100ms", "-o", "run/", "./touch"})
            .status,
        0);
    const std::vector<fs::path> files = sessions_in(folder / "run");
    ASSERT_GE(files.size(), 5U);
    std::uint64_t in_files = 0;
    for (const fs::path& file : files) {
        session = file;
        EXPECT_EQ(view("summary")["complete"], true);
        const Json pages = row_with(view("objects"), "name", "pages");
        in_files += pages != nullptr ? pages["samples"].get<std::uint64_t>() : 0;
    }
    session = folder / "run";
    const Json summary = view("summary");
    // A busy machine may lose records, but each one that is lost is counted.
    EXPECT_LE(in_files, 6000U);
    EXPECT_GE(in_files + summary["rows"][0]["lost"].get<std::uint64_t>(), 6000U);
    EXPECT_EQ(row_with(view("objects"), "name", "pages")["samples"], in_files);
    EXPECT_EQ(view("processes", {"--command", "touch"})["rows"].size(), 1U);
    EXPECT_EQ(summary["files"], files.size());
    EXPECT_EQ(summary["complete"], true);
    EXPECT_THAT(memsample({"report", session}).err, testing::Not(HasSubstr("missing")));

    fs::remove(files.back());
    EXPECT_THAT(memsample({"report", session}).err, HasSubstr("the files after it are missing"));
    fs::remove(files[2]);
    EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("Files before it are missing: 1"));
}

TEST_F(Rotation, KeepBoundsTheFolderAcrossRestartsAndLeavesOtherFiles) {
    const auto target = start({server});
    write_file(folder / "run/s.notes", "mine");
    session = folder / "run/s.msample";
    for (int restart = 0; restart < 2; ++restart) {
        ASSERT_EQ(
            record({}, {"-p", pid_of(target), "--switch-output", "200ms", "--keep", "3", "--duration", "1s"}).status,
            0);
        EXPECT_EQ(sessions_in(folder / "run").size(), 3U);
    }
    EXPECT_EQ(read_file(folder / "run/s.notes"), "mine");
    session = folder / "run";
    EXPECT_NEAR(view("summary")["duration_s"].get<double>(), 0.6, 0.2);
    EXPECT_THAT(view("objects")["rows"][0]["name"].dump(), HasSubstr("early_table"));
}

TEST_F(Rotation, WallClockTimesSelectAsSecondsDo) {
    ASSERT_EQ(record({kernels, "1.2", "gather"}).status, 0);
    const std::uint64_t start = read_run_files({session}, {}).front().run.wall_time;
    const std::uint64_t next_second = (start / 1'000'000'000 + 1) * 1'000'000'000;
    const std::string clock = format_clock_time(next_second);
    const std::size_t before = dump({"--time", "," + std::to_string(next_second - start) + "ns"}).size();
    EXPECT_LT(before, dump().size());
    EXPECT_EQ(dump({"--time", "," + clock}).size(), before);
    EXPECT_EQ(dump({"--time", clock.substr(11) + ","}).size(), dump().size() - before);
    EXPECT_THAT(memsample({"report", session, "--time", "2001-01-01,2001-01-02"}).err,
                HasSubstr("outside the recording"));
}

} // namespace
} // namespace memsample::test
