#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

using Install = RecordTest;

TEST_F(Install, WorksWhereverItIsMoved) {
    ASSERT_EQ(run({"cmake", "--install", built(""), "--component", "cli", "--prefix", folder / "first"}).status, 0);
    fs::rename(folder / "first", folder / "moved");
    program = folder / "moved/bin/memsample";
    const Result result = record({kernels, "0.2", "library"}, {"--mpi"});
    ASSERT_EQ(result.status, 0);
    EXPECT_THAT(result.err, testing::Not(HasSubstr("can't be read")));
    EXPECT_GT(samples(), 0U);
    EXPECT_TRUE(fs::exists(folder / "moved/lib/systemd/system/memsample.service"));
    EXPECT_EQ(run({"find", folder / "moved", "-perm", "/6000", "-type", "f"}).out, "");
}

TEST_F(Install, CompletionKnowsCommandsOptionsAndViews) {
    const auto completed = [&](const Words& words) {
        return run(Words{
                       "bash", "-c",
                       R"(. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _memsample "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}")",
                       source("packaging/memsample.bash"), program} +
                   words)
            .out;
    };
    EXPECT_EQ(completed({"re"}), "record report\n");
    EXPECT_EQ(completed({"record", "--sw"}), "--switch-output\n");
    EXPECT_EQ(completed({"record", "--ou"}), "--output\n");
    EXPECT_EQ(completed({"report", "--view", "pr"}), "processes\n");
}

} // namespace
} // namespace memsample::test
