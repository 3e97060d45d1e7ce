#include "recorder/live_surroundings.hpp"
#include "store/output_file.hpp"
#include "tracing/site_batch.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace memsample::test {
namespace {

/// In this order, each function is decoded once for all its sites.
TEST(SiteBatching, SitesAreFoundLaterAndInTheOrderOfTheirCode) {
    SessionWriter writer(ChunkWriter(File(::memfd_create("session", MFD_CLOEXEC)), no_size_limit));
    LiveSurroundings surroundings;
    Converter converter(writer, surroundings, {.reads_dwarf = false}, 0);
    const agent::Owner owner{.pid = static_cast<std::uint32_t>(::getpid())};
    for (const MmapRecord& mapping : surroundings.current_mappings(owner.pid)) {
        converter.add({.time = 1, .body = mapping}, {});
    }
    const auto code = reinterpret_cast<std::uint64_t>(&create_session_file);
    std::vector<memsample::Operand> operands{{code + 16, 8}, {code, 8}, {code + 8, 8}};
    const Touches touches{owner, {}, operands, 2, 2};

    SiteBatch batch(converter);
    std::vector<std::shared_ptr<const Converter::CodeSpot>> spots;
    for (const std::uint32_t operand : {0U, 1U, 2U, 0U}) {
        spots.push_back(batch.ask(touches, {0, operand, 8}, 0));
    }
    EXPECT_TRUE(batch.has_code_in(owner.pid, {code + 1, code + 9}));
    EXPECT_FALSE(batch.has_code_in(owner.pid, {code + 1, code + 8}));
    batch.resolve({});

    std::vector<Id> sites;
    std::ranges::transform(spots, std::back_inserter(sites), [](const auto& spot) { return spot->site; });
    EXPECT_EQ(sites, (std::vector<Id>{3, 1, 2, 3}));
    EXPECT_EQ(operands.front().site, 3U);
    EXPECT_FALSE(batch.has_code_in(owner.pid, {0, UINT64_MAX}));
}

} // namespace
} // namespace memsample::test
