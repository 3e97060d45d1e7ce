#include "profile/spread_reader.hpp"
#include "support/session_builder.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {
namespace {

using testing::HasSubstr;

Column addresses_in(const Session& session) {
    Column addresses;
    read_spread(session, session.sample_chunks(), FieldSet::all(), all_rows, {}, [&](const Rows& rows) {
        addresses.insert(addresses.end(), rows[Field::address].begin(), rows[Field::address].end());
    });
    return addresses;
}

/// Ten chunks of a hundred samples.
class SessionFile : public testing::Test {
protected:
    SessionFile() {
        std::mt19937_64 random(1);
        const Id site = builder.site({{"f", "a.c", 1}});
        for (std::uint64_t index = 0; index < 1000; ++index) {
            builder.sample({index, site, 0, addresses.emplace_back(random())});
            if (index % 100 == 99) {
                builder.writer().flush();
            }
        }
        chunks = builder.finish()->session().sample_chunks();
        bytes = read_file(builder.path());
    }

    std::unique_ptr<Session> open(const std::string& contents) {
        write_file(builder.path(), contents);
        return std::make_unique<Session>(File::open(builder.path()), "it");
    }

    SessionBuilder builder;
    Column addresses;
    std::vector<StoredChunk> chunks;
    std::string bytes;
};

TEST_F(SessionFile, ReadsBackWhole) {
    const auto session = open(bytes);
    EXPECT_EQ(addresses_in(*session), addresses);
    EXPECT_EQ(session->tables().threads[2].name, "worker");
    EXPECT_THAT(session->warnings(), testing::IsEmpty());
}

TEST_F(SessionFile, TruncatedAnywhereGivesEveryIntactChunk) {
    for (std::size_t size = sizeof(FileHeader); size < chunks.back().offset + chunks.back().payload_size; size += 37) {
        const auto intact = std::ranges::count_if(chunks, [&](const ChunkEntry& chunk) {
            return chunk.offset + chunk_header_size + chunk.payload_size <= size;
        });
        const auto session = open(bytes.substr(0, size));
        ASSERT_EQ(addresses_in(*session), Column(addresses.begin(), addresses.begin() + 100 * intact)) << size;
        ASSERT_FALSE(session->warnings().empty()) << size;
    }
}

TEST_F(SessionFile, OneBadByteCostsOneChunkAndIsReported) {
    Column expected = addresses;
    expected.erase(expected.begin() + 300, expected.begin() + 400);
    for (const std::size_t cut : {std::size_t{0}, trailer_size}) {
        for (std::size_t at = chunks[3].offset; at < chunks[4].offset; at += 11) {
            std::string damaged = bytes.substr(0, bytes.size() - cut);
            damaged[at] ^= 0x10;
            const auto session = open(damaged);
            ASSERT_EQ(addresses_in(*session), expected) << at;
            ASSERT_THAT(session->warnings(), testing::Contains(HasSubstr("damaged"))) << at;
        }
    }
}

TEST_F(SessionFile, BytesMissingFromTheMiddleCostOneChunk) {
    const auto session = open(bytes.erase(chunks[3].offset + 100, 50));
    EXPECT_EQ(addresses_in(*session).size(), 900U);
    EXPECT_THAT(session->warnings(), testing::Contains(HasSubstr("damaged")));
}

TEST_F(SessionFile, ForeignAndNewerFilesAreNamedAsSuch) {
    EXPECT_THAT([&] { open(""); }, testing::ThrowsMessage<Error>(HasSubstr("is empty")));
    EXPECT_THAT([&] { open("time,address\n1,2\n"); },
                testing::ThrowsMessage<Error>(HasSubstr("not a memsample session")));
    bytes[offsetof(FileHeader, version)] = format_version + 1;
    EXPECT_THAT([&] { open(bytes); }, testing::ThrowsMessage<Error>(HasSubstr("newer memsample")));
}

TEST_F(SessionFile, ChunksOfALaterReleaseAreSkipped) {
    const Bytes unknown = frame_chunk({.kind = static_cast<ChunkKind>(999), .rows = 5}, as_bytes("anything"));
    const auto session = open(bytes.insert(chunks[2].offset, as_text(unknown)));
    EXPECT_EQ(addresses_in(*session), addresses);
    EXPECT_THAT(session->warnings(), testing::IsEmpty());
}

TEST_F(SessionFile, AHugeIdOrRowCountAllocatesNothing) {
    const std::vector<Region> far{{.id = UINT32_MAX}};
    bytes += as_text(frame_chunk({.kind = ChunkKind::regions, .rows = 1}, encode_records<Region>(far)));
    for (int copy = 0; copy < 2000; ++copy) {
        bytes += as_text(frame_chunk({.kind = ChunkKind::notes, .rows = max_chunk_rows}, {}));
    }
    const auto session = open(bytes);
    EXPECT_LT(session->tables().regions.size(), 10U);
    EXPECT_LT(session->tables().notes.size() * sizeof(Note), 64 * mib);
    EXPECT_THAT(session->warnings(), testing::Contains(HasSubstr("damaged")));
}

TEST(SessionWriting, AnIndexInSeveralPiecesFindsEveryChunk) {
    SessionBuilder builder;
    for (std::uint64_t index = 1; index <= 9000; ++index) {
        builder.sample({index, 0, 0, index});
        builder.writer().flush();
    }
    builder.finish();
    // Walking the file would stumble over this; the index leads past it.
    std::string bytes = read_file(builder.path());
    bytes[sizeof(FileHeader)] ^= 1;
    write_file(builder.path(), bytes);
    const Session session(File::open(builder.path()), "it");
    EXPECT_EQ(session.file().skipped_bytes(), 0U);
    const Column addresses = addresses_in(session);
    EXPECT_EQ(addresses.size(), 9000U);
    EXPECT_TRUE(std::ranges::is_sorted(addresses));
}

TEST(SessionWriting, ASizeLimitKeepsTheStartAndCountsTheRest) {
    std::mt19937_64 random(1);
    SessionBuilder builder(16 * kib);
    for (std::uint64_t index = 0; index < 50'000; ++index) {
        builder.sample({index, 0, 0, random()});
    }
    const auto profile = builder.finish();
    const std::size_t kept = addresses_in(profile->session()).size();
    EXPECT_LE(fs::file_size(builder.path()), 16 * kib);
    EXPECT_GT(kept, 1000U);
    EXPECT_EQ(profile->tables().gaps.at(0).records, 50'000 - kept);
    EXPECT_THAT(profile->session().warnings(), testing::ElementsAre(HasSubstr("--max-size")));
}

} // namespace
} // namespace memsample::test
