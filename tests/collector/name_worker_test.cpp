#include "convert/name_worker.hpp"
#include "store/output_file.hpp"
#include "store/session.hpp"
#include "support/files.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

namespace memsample::test {
namespace {

TEST(NameQueue, ItDropsWhatAStuckWorkerHasNoRoomForAndSaysSo) {
    constexpr std::size_t room = 10;
    const TempDir folder;
    const std::string path = folder / "names.msample";
    const std::string symbols_path = folder / "kallsyms";
    // The worker is stuck in its first request until the FIFO is written.
    ASSERT_EQ(::mkfifo(symbols_path.c_str(), 0600), 0);
    const auto symbols = std::make_shared<KernelSymbols>(symbols_path);
    SessionWriter writer(ChunkWriter(create_session_file(path), no_size_limit));
    writer.add(memsample::Run{});
    NameWorker worker(writer, {}, 0, room * sizeof(NameWorker::Request));
    for (Id site = 1; site <= 1000; ++site) {
        writer.add(Site{.id = site});
        worker.add(NameWorker::KernelRequest{symbols, site, 0x1000});
    }
    std::ofstream(symbols_path) << "1000 T only_function\n";
    worker.finish([](double /*fraction*/) { return true; });
    writer.close();

    const Session session(File::open(path), path);
    const auto named = std::ranges::count_if(session.tables().frames, [](const auto& chain) { return !chain.empty(); });
    EXPECT_THAT(named, testing::AllOf(testing::Ge(room), testing::Le(room + 1)));
    ASSERT_EQ(session.tables().notes.size(), 1U);
    EXPECT_THAT(session.tables().notes.front().text, testing::HasSubstr("fell too far behind"));
}

} // namespace
} // namespace memsample::test
