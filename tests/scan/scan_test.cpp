#include "analysis/breakdown.hpp"
#include "analysis/layout/heatmap_maker.hpp"
#include "analysis/reuse/reuse_curve.hpp"
#include "analysis/summary.hpp"
#include "scan/chunk_choice.hpp"
#include "scan/object_finder.hpp"
#include "store/packing.hpp"
#include "support/long_sessions.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <numeric>
#include <set>

namespace memsample::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A full chunk of samples makes a portion, so these are 20 portions.
constexpr std::uint64_t many_samples = 20 << 15;

/// Its result shows how the rows were dealt and merged, as the order of a list doesn't commute.
struct BatchLister {
    std::vector<std::uint64_t> first_times;
    std::uint64_t weight = 0;

    static Needs needs() { return {{Field::time, Field::weight}}; }
    void add(const Batch& batch) {
        first_times.push_back(batch[Field::time].front());
        weight = std::accumulate(batch[Field::weight].begin(), batch[Field::weight].end(), weight);
    }
    void merge(const BatchLister& other) {
        first_times.insert(first_times.end(), other.first_times.begin(), other.first_times.end());
        weight += other.weight;
    }
};

std::uint64_t bytes_read_so_far() {
    std::string name;
    std::uint64_t bytes = 0;
    std::ifstream("/proc/self/io") >> name >> bytes;
    return bytes;
}

/// Its checksum is right and it names its thread, but its rows can't be decoded.
Chunk unreadable_chunk(Id thread, std::uint32_t rows) {
    Chunk chunk{{.kind = ChunkKind::accesses,
                 .rows = rows,
                 .streams = stream_bit(trace_stream),
                 .first_time = SessionBuilder::start,
                 .last_time = SessionBuilder::start}};
    const Bytes plain{trace_stream, static_cast<std::uint8_t>(thread), 0, 0xff};
    compress_parts(std::array{ByteSpan(plain)}, Effort::quick, chunk.payload);
    return chunk;
}

TEST(Scan, DealsPortionsToLanesInTurnAndMergesThoseInOrder) {
    SessionBuilder builder;
    const std::uint64_t weight = write_long_samples(builder, many_samples);
    const auto profile = builder.finish();
    const BatchLister lister = scan_for(*profile, {}, all_streams(*profile, {}), BatchLister(), {});

    constexpr std::uint64_t portion_rows = 1 << 15;
    std::vector<std::uint64_t> expected;
    for (std::uint64_t lane = 0; lane < Reading::lanes; ++lane) {
        for (std::uint64_t first = lane * portion_rows; first < many_samples; first += Reading::lanes * portion_rows) {
            for (std::uint64_t row = first; row < first + portion_rows; row += RowCutter::most_rows) {
                expected.push_back(SessionBuilder::start + row * microsecond);
            }
        }
    }
    EXPECT_EQ(lister.first_times, expected);
    EXPECT_EQ(lister.weight, weight);
}

TEST(Scan, ReadsEachChunkOnceForAllItsAccumulators) {
    SessionBuilder builder;
    write_long_samples(builder, 500'000);
    const auto profile = builder.finish();
    Scan scan(*profile);
    const StreamChoice streams = fittest_streams(*profile, {});
    const auto whole = Breakdown::plan(scan, {}, streams, {Key::object}, {});
    const auto of_one_thread = Breakdown::plan(scan, {.tid = 101}, streams, {}, {});
    const auto early = plan_summary(scan, {.time = Range{0, 100 * millisecond}}, {});
    const std::uint64_t before = bytes_read_so_far();
    if (before == 0) {
        GTEST_SKIP() << "this kernel doesn't count the bytes that a process reads";
    }
    scan.run({});
    EXPECT_NEAR(ratio(bytes_read_so_far() - before, profile->session().file_bytes()), 1, 0.02);
    EXPECT_EQ(whole().total().samples, 500'000U);
    EXPECT_EQ(of_one_thread().total().samples, 250'000U);
    EXPECT_EQ(early().streams.at(0).samples, 100'000U);
}

TEST(Scan, GivesEachThreadsAccessesInOrderWithTheDistancesOfASimulation) {
    SessionBuilder builder;
    const std::array<Accesses, 2> written = write_long_trace(builder, 4, 140'000);
    const auto profile = builder.finish();
    for (const std::uint32_t thread : {0, 1}) {
        EXPECT_TRUE(read_trace(*profile, {.tid = 100 + thread}) == written.at(thread));
    }
    const ReuseCurve curve = reuse_curve(*profile, {}, {});
    const std::array truths{simulate_lru(written[0]), simulate_lru(written[1])};
    for (std::size_t size = 0; size < truths[0].size(); ++size) {
        EXPECT_NEAR(curve.points.at(2 * size).miss_ratio.value, (truths[0][size] + truths[1][size]) / 2, 1e-12) << size;
    }
    // The builder's caches have 32 KiB and 1 MiB.
    const Breakdown breakdown = Breakdown::of(*profile, {.tid = 101}, {Key::object}, {}, MissQuestion{});
    EXPECT_NEAR(breakdown.total_misses().misses(0) / breakdown.total_misses().accesses, truths[1][3], 1e-12);
    EXPECT_NEAR(breakdown.total_misses().misses(1) / breakdown.total_misses().accesses, truths[1][8], 1e-12);
    const Group gather = Breakdown::of(*profile, {.function = "gather"}, {}, {}).cells().at(0);
    EXPECT_NEAR(ratio(breakdown.extent(gather.object).used.bytes.value_or(0), 256 * kib), 1, 0.05);
}

TEST(Scan, MergesTheThreadsOfATraceByTheEndsOfTheirIntervals) {
    SessionBuilder builder;
    const std::array<Accesses, 2> written = write_long_trace(builder, 4, 70'000);
    const auto profile = builder.finish();
    std::array<Accesses, 2> read;
    std::vector<std::uint64_t> ends;
    std::size_t rows_outside = 0;
    const Needs needs{.fields = {Field::site, Field::address, Field::time, Field::thread}, .order = Order::time};
    for_each_batch(*profile, {}, fittest_streams(*profile, {}), needs, {}, [&](const Batch& batch) {
        ends.push_back(batch.interval.end);
        for (std::size_t row = 0; row < batch.size; ++row) {
            read.at(batch[Field::thread][row] - 1)
                .push_back({static_cast<Id>(batch[Field::site][row]), batch[Field::address][row]});
            rows_outside += batch.interval.contains(batch[Field::time][row]) ? 0 : 1;
        }
    });
    EXPECT_TRUE(std::ranges::is_sorted(ends));
    EXPECT_EQ(rows_outside, 0U);
    EXPECT_TRUE(read == written);
}

TEST(Scan, TotalsAndOtherThreadsDecodeNoRows) {
    SessionBuilder builder;
    add_trace_stream(builder);
    const Accesses own(500, {builder.site({{"f", "f.c", 1}}), 0x1000});
    builder.writer().add(encode_trace(own));
    builder.writer().add(unreadable_chunk(2, 70));
    const auto profile = builder.finish();
    const auto traced = [&](const Selection& selection) {
        return summarise(*profile, selection, {}).streams.at(1).samples;
    };
    EXPECT_EQ(traced({}), 570U);
    EXPECT_EQ(traced({.tid = 101}), 70U);
    EXPECT_EQ(Breakdown::of(*profile, {.tid = 100}, {}, {}).total().samples, 500U);
    EXPECT_THAT(profile->session().warnings(), IsEmpty());

    EXPECT_EQ(Breakdown::of(*profile, {}, {}, {}).total().samples, 500U);
    EXPECT_THAT(profile->session().warnings(), ElementsAre(HasSubstr("with 70 samples")));
}

TEST(Scan, CanBeCancelledOnTheWay) {
    SessionBuilder builder;
    write_long_samples(builder, 1'000'000);
    const auto profile = builder.finish();
    std::stop_source stop;
    double reached = 0;
    const Job job{stop.get_token(), [&](double fraction) {
                      reached = fraction;
                      if (fraction > 0.2) {
                          stop.request_stop();
                      }
                  }};
    EXPECT_THROW(Breakdown::of(*profile, {}, {Key::object}, job), Cancelled);
    EXPECT_LT(reached, 0.4);
}

TEST(Scan, FindsTheObjectsThatALookupOfEachRowFinds) {
    SessionBuilder builder;
    std::mt19937_64 random(1);
    constexpr std::uint64_t base = 1 << 20;
    const Id region = builder.variable("first", base + 40, 24);
    builder.writer().add(Text{1000, "other"});
    for (std::int64_t offset = base + 80; offset < static_cast<std::int64_t>(base) + 2000;
         offset += 1 + static_cast<std::int64_t>(random() % 60)) {
        builder.writer().add(Variable{1, offset, random() % 70, 1000});
    }
    const auto profile = builder.finish();
    SampleColumns columns;
    for (std::uint64_t row = 0, address = base; row < RowCutter::most_rows; ++row) {
        address = row % 100 == 0 ? base + random() % 2100 : address + random() % 9 - 4;
        columns[Field::address].push_back(row % 37 == 0 ? 0 : address);
    }
    columns[Field::region].assign(RowCutter::most_rows, region);
    columns[Field::site].assign(RowCutter::most_rows, 0);
    Rows rows{RowCutter::most_rows};
    ObjectFinder::fields.for_each([&](Field field) { rows.columns[field] = columns[field]; });
    ObjectFinder finder(profile->objects());
    const ColumnView found = finder.find(rows);
    for (std::size_t row = 0; row < rows.size; ++row) {
        ASSERT_EQ(found[row], profile->objects().find(region, rows[Field::address][row], 0)) << row;
    }
    EXPECT_GT(std::set(found.begin(), found.end()).size(), 20U);
}

/// Its first half has a small array in small chunks, and its second half a large array in large chunks. Within each
/// half, the chunks alternate between two weights, which an evenly spaced choice would take for one.
std::unique_ptr<Profile> uneven_session(SessionBuilder& builder, std::array<double, 2>& weights) {
    const std::array works{builder.work("small", 1ULL << 32, mib), builder.work("large", 2ULL << 32, 64 * mib)};
    std::mt19937_64 random(1);
    for (std::uint64_t chunk = 0; chunk < 512; ++chunk) {
        const std::size_t half = chunk / 256;
        const std::uint64_t rows = half == 0 ? 1000 : 9000;
        const SessionBuilder::Work& work = works.at(half);
        for (std::uint64_t row = 0; row < rows; ++row) {
            builder.sample({chunk * millisecond + row * millisecond / rows, work.site, work.region,
                            work.address + random() % work.size, chunk % 2 == 0 ? 100U : 900U});
        }
        weights.at(half) += static_cast<double>(rows) * (chunk % 2 == 0 ? 100 : 900);
        builder.writer().flush();
    }
    return builder.finish();
}

TEST(Preview, IsAFairSampleOfTheWholeRun) {
    SessionBuilder builder;
    std::array<double, 2> truth{};
    const auto profile = uneven_session(builder, truth);
    ASSERT_TRUE(is_worth_a_preview(*profile, {}, {}, {}));
    EXPECT_FALSE(is_worth_a_preview(*profile, {.time = Range{0, 50 * millisecond}}, {}, {}));

    constexpr std::uint64_t draws = 12;
    std::array<double, 2> mean{};
    for (std::uint64_t seed = 1; seed <= draws; ++seed) {
        const Heatmap map = make_heatmap(*profile, {.seed = seed}, {.is_preview = true}, {});
        std::uint64_t samples = 0;
        std::set<std::size_t> columns;
        for (std::size_t index = 0; index < map.cells.size(); ++index) {
            mean.at(2 * (index % map.columns) / map.columns) += map.cells[index].weight / draws;
            samples += map.cells[index].samples;
            columns.insert(map.cells[index].samples > 0 ? index % map.columns : 0);
        }
        EXPECT_LT(samples, profile->session().sample_count() / 2);
        EXPECT_EQ(columns.size(), map.columns);
        EXPECT_NEAR(ratio(map.axis.bands().back().last - map.axis.bands().back().low, 64 * mib), 1, 0.01);
    }
    // Each half has about 1,150 draws in all, of a deviation of 0.8 each, so this is over three deviations.
    EXPECT_NEAR(mean[0] / truth[0], 1, 0.08);
    EXPECT_NEAR(mean[1] / truth[1], 1, 0.08);
}

} // namespace
} // namespace memsample::test
