#include "convert/process_table.hpp"
#include "recorder/live_surroundings.hpp"
#include "store/output_file.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace memsample::test {
namespace {

TEST(ProcessTable, KnowsTheUserOfAProcessThatEndedBeforeItsRecordsWereConverted) {
    LiveSurroundings surroundings;
    std::uint32_t pid = 0;
    {
        const Subprocess child({"sleep", "100"});
        pid = static_cast<std::uint32_t>(child.pid());
        ASSERT_TRUE(eventually([&] { return surroundings.identity(pid).value_or(TaskIdentity{}).command == "sleep"; }));
        surroundings.note_exec(pid);
    }
    ASSERT_FALSE(surroundings.identity(pid));

    SessionWriter writer(ChunkWriter(File(::memfd_create("session", MFD_CLOEXEC)), no_size_limit));
    ProcessTable table(writer, surroundings, {});
    // What was noted is of the last program, and says nothing of the one before.
    table.apply(CommRecord{pid, pid, true, "sh"}, 1);
    EXPECT_EQ(table.process(pid, 2).record.user, "");
    table.apply(CommRecord{pid, pid, true, "sleep"}, 3);
    EXPECT_EQ(table.process(pid, 4).record.user, trim(run({"id", "-un"}).out));
}

} // namespace
} // namespace memsample::test
