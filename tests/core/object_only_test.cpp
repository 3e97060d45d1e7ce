// What the views make of samples that have no address, or no object.

#include "stats/used_bytes.hpp"
#include "support/session_builder.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace memsample::test {
namespace {

/// One line, of whose samples some touch `table` and the rest nothing that is known.
std::unique_ptr<Profile> line_with(std::uint64_t with_object, std::uint64_t without) {
    SessionBuilder builder;
    const Id site = builder.site({{"walk", "/src/walk.c", 3}});
    const Id region = builder.variable("table", mib, mib);
    for (std::uint64_t index = 0; index < with_object + without; ++index) {
        const bool has_object = index * 37 % (with_object + without) < with_object;
        builder.sample({index * microsecond, site, has_object ? region : 0, has_object ? mib + 8 * index : 0});
    }
    return builder.finish();
}

TEST(TopObject, IsNeverTakenFromStraySamples) {
    for (const char* view : {"code", "source", "processes", "phases"}) {
        SCOPED_TRACE(view);
        EXPECT_EQ(view_json(*line_with(60, 40), view)["rows"][0]["top_object"], "table");
        EXPECT_TRUE(view_json(*line_with(40, 60), view)["rows"][0]["top_object"].is_null());
        EXPECT_TRUE(view_json(*line_with(2, 1), view)["rows"][0]["top_object"].is_null());
    }
    EXPECT_EQ(view_json(*line_with(2, 98), "objects")["rows"][0]["name"], "table");
}

/// One instruction reads 256 KiB of a large mapping. One sample in `lost_one_in` shows only the mapping.
std::unique_ptr<Profile> mapping_with_anchors(std::uint64_t lost_one_in, bool of_another_instruction) {
    constexpr std::uint64_t base = std::uint64_t{1} << 40;
    constexpr Id region = 1000;
    SessionBuilder builder;
    const Id lookup = builder.site({{"get", "/src/get.c", 3}});
    const Id fetch = builder.site({{"get", "/src/get.c", 4}});
    builder.writer().add(
        Region{.id = region, .process = 1, .kind = RegionKind::anonymous, .start = base, .end = base + 256 * mib});
    std::mt19937_64 random(1);
    for (std::uint64_t index = 0; index < 4000; ++index) {
        const bool is_lost = index % lost_one_in == 0;
        Sample sample;
        sample[Field::time] = SessionBuilder::start + index * microsecond;
        sample[Field::site] = is_lost && of_another_instruction ? fetch : lookup;
        sample[Field::region] = region;
        sample[is_lost ? Field::anchor : Field::address] = base + (is_lost ? 1 : random() % (256 * kib));
        sample[Field::weight] = sample[Field::thread] = sample[Field::stream] = 1;
        builder.writer().add(sample);
    }
    return builder.finish();
}

TEST(ObjectOnlySamples, AnInstructionWithoutAddressesLeavesTheBytesInUseUnknown) {
    const auto profile = mapping_with_anchors(2, true);
    const Json mappings = view_json(*profile, "mappings");
    EXPECT_TRUE(mappings["mappings"][0]["hot_bytes"].is_null());
    EXPECT_EQ(mappings["mappings"][0]["object_only"], 2000);
    EXPECT_NEAR(mappings["rows"][0]["share"].get<double>(), 0.5, 0.01);
    EXPECT_TRUE(view_json(*profile, "objects")["rows"][0]["footprint_bytes"].is_null());
    EXPECT_TRUE(view_json(*profile, "phases")["rows"][0]["footprint_bytes"].is_null());
    const Json curve = view_json(*profile, "reuse")["rows"];
    const auto at_1_mib = std::ranges::find_if(curve, [](const Json& row) { return row["cache_bytes"] == mib; });
    ASSERT_NE(at_1_mib, curve.end());
    EXPECT_GE((*at_1_mib)["miss_ratio_high"].get<double>(), 0.5);
}

TEST(ObjectOnlySamples, AnInstructionThatLosesSomeAddressesIsSizedByTheRest) {
    const auto profile = mapping_with_anchors(4, false);
    EXPECT_NEAR(view_json(*profile, "mappings")["mappings"][0]["hot_bytes"].get<double>(), 256.0 * kib, 32.0 * kib);
    EXPECT_NEAR(view_json(*profile, "objects")["rows"][0]["footprint_bytes"].get<double>(), 256.0 * kib, 32.0 * kib);
}

TEST(UsedBytes, ASmallHotIndexDoesNotHideALargeArray) {
    std::mt19937_64 random(1);
    UsedBytes used;
    for (int sample = 0; sample < 2000; ++sample) {
        used.add(1, random() % (8 * mib));
        used.add(2, 8 * mib + random() % (400 * mib));
        used.add(2, 8 * mib + random() % (400 * mib));
    }
    const UsedSize size = used.size(408 * mib, traits_of(Source::timer));
    EXPECT_LT(size.low, 408 * mib);
    EXPECT_GT(size.bytes, 350 * mib);
}

} // namespace
} // namespace memsample::test
