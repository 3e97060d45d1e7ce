// The bytes in use, where samples fall unevenly.

#include "stats/used_bytes_map.hpp"
#include "support/session_builder.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

/// A mapping of 256 MiB that is all in use. Its first 4 MiB are slow, and draw all but `elsewhere` of 6,000 samples.
std::unique_ptr<Profile> unevenly_sampled(SessionBuilder& builder, std::uint64_t elsewhere) {
    constexpr std::uint64_t start = std::uint64_t{1} << 40;
    constexpr Id region = 1000;
    const Id site = builder.site({{"get", "/src/server.c", 1}});
    builder.writer().add(
        Region{.id = region, .process = 1, .kind = RegionKind::anonymous, .start = start, .end = start + 256 * mib});
    std::mt19937_64 random(1);
    for (std::uint64_t sample = 0; sample < 6000; ++sample) {
        builder.sample({sample * millisecond, site, region,
                        start + random() % (random() % 6000 < elsewhere ? 256 * mib : 4 * mib)});
    }
    return builder.finish();
}

TEST(BytesInUse, TheBoundsHoldAndAreTheSameInEveryView) {
    for (const std::uint64_t elsewhere : {0, 10, 100, 1000, 6000}) {
        SCOPED_TRACE(elsewhere);
        SessionBuilder builder;
        const auto profile = unevenly_sampled(builder, elsewhere);
        const Json mapping = view_json(*profile, "mappings")["mappings"][0];
        const Json object = view_json(*profile, "objects")["rows"][0];
        EXPECT_EQ(mapping["hot_bytes_high"], 256 * mib);
        EXPECT_LE(mapping["hot_bytes_low"], elsewhere == 0 ? 4.1 * mib : 256 * mib);
        EXPECT_EQ((Json{object["footprint_bytes"], object["footprint_bytes_low"], object["footprint_bytes_high"]}),
                  (Json{mapping["hot_bytes"], mapping["hot_bytes_low"], mapping["hot_bytes_high"]}));
        if (elsewhere == 0 || elsewhere == 6000) {
            EXPECT_NEAR(mapping["hot_bytes"].get<double>() / ((elsewhere == 0 ? 4 : 256) * mib), 1, 0.2);
        } else {
            EXPECT_TRUE(mapping["hot_bytes"].is_null()) << mapping;
        }
    }
}

TEST(BytesInUse, AFaultStandsForAWholePageOfItsMachine) {
    for (const std::uint32_t page_bytes : {4096, 16384, 65536}) {
        const StreamTraits traits = traits_of(Stream{.source = Source::faults, .page_bytes = page_bytes});
        UsedBytesMap used(traits);
        // A quarter of the object is touched, and given back, ten times.
        for (std::uint64_t fault = 0; fault < 10 * 16 * mib / page_bytes; ++fault) {
            used.add_place(1, 1, fault * page_bytes % (16 * mib), 1);
        }
        const UsedSize size = used.settle().at(1).size(64 * mib, traits);
        EXPECT_NEAR(static_cast<double>(size.bytes.value_or(0)) / (16 * mib), 1, 0.1) << page_bytes;
        EXPECT_NEAR(static_cast<double>(size.low) / (16 * mib), 0.9, 0.11) << page_bytes;
        EXPECT_EQ(size.high, 64 * mib);
    }
}

TEST(BytesInUse, AFitIsNotClaimedFromTheSampledPartAlone) {
    SessionBuilder builder;
    SessionBuilder::Work work = builder.work("get", 0x1000'0000, 64 * mib);
    work.size = 4 * kib;
    builder.perform(work, second);
    const Json object = view_json(*builder.finish(), "objects")["rows"][0];
    EXPECT_EQ(object["footprint_bytes_low"], 4 * kib);
    EXPECT_TRUE(object["fits_in"].is_null());
}

} // namespace
} // namespace memsample::test
