// Folded rows must add up to what the plain ones do.

#include "codec/trace_encoder.hpp"
#include "scan/scan.hpp"
#include "support/traces.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace memsample::test {
namespace {

/// Counts accesses by all that folding promises to keep apart.
struct AccessCensus {
    static constexpr std::uint64_t nearest = 8;

    bool folds = false;
    std::map<std::array<std::uint64_t, 5>, std::uint64_t> accesses;
    std::uint64_t rows = 0;

    static bool tells_bytes_apart(std::uint64_t object) { return object % 3 == 0; }

    static Needs needs() {
        Needs needs{.fields = {Field::distance}, .objects = true, .nearest_distance = nearest};
        needs.tells_bytes_apart = [](Id /*region*/, const ObjectMap::Spot& spot) {
            return tells_bytes_apart(spot.object);
        };
        return needs;
    }
    bool takes_folded(TimeSpan /*times*/) const { return folds; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::uint64_t lines = Distance::unpack(batch[Field::distance][row]).lines;
            const std::uint64_t grain = tells_bytes_apart(batch.objects[row]) ? 1 : line_bytes;
            std::array key{batch[Field::site][row], batch[Field::address][row] / grain * grain,
                           batch[Field::region][row], batch.objects[row], lines < nearest ? 0 : lines};
            ++accesses[key];
            key.back() = 0;
            accesses[key] += batch.repeats[row] - 1;
        }
        rows += batch.size;
    }

    void merge(const AccessCensus& other) {
        for (const auto& [key, count] : other.accesses) {
            accesses[key] += count;
        }
        rows += other.rows;
    }
};

/// Six instructions wander over variables that end within lines, and the memory changes its owner now and then.
void write_wandering_trace(SessionBuilder& builder, std::uint64_t seed) {
    constexpr std::uint64_t base = 1 << 20;
    constexpr std::uint64_t bytes = 4000;
    add_trace_stream(builder);
    std::mt19937_64 random(seed);
    const std::array regions{builder.variable("first", base, 24), builder.variable("later", 2 * base, bytes)};
    builder.writer().add(Text{1000, "other"});
    for (std::int64_t offset = 24; offset < static_cast<std::int64_t>(bytes); offset += 100) {
        builder.writer().add(Variable{1, static_cast<std::int64_t>(base) + offset, random() % 100, 1000});
    }
    std::vector<TracedAccess> wanderers;
    for (std::uint32_t line = 1; line <= 6; ++line) {
        wanderers.push_back({builder.site({{"wander", "wander.c", line}}), random() % bytes});
    }
    TraceEncoder encoder(trace_stream, 1);
    encoder.mark_time(SessionBuilder::start);
    encoder.place(base, base + bytes, regions[0]);
    for (int row = 0; row < 70'000; ++row) {
        if (random() % 5000 == 0) {
            const std::uint64_t start = base + random() % bytes;
            encoder.place(start, start + 1 + random() % 500, regions.at(random() % 2));
        }
        TracedAccess& access = wanderers[random() % wanderers.size()];
        access.address = (random() % 50 == 0 ? random() : access.address + random() % 5) % bytes;
        encoder.add(encoder.number_of(access.site, 0), base + access.address);
    }
    encoder.mark_time(SessionBuilder::start + millisecond);
    builder.writer().add(encoder.finish());
}

TEST(Folding, KeepsEveryCountInFarFewerRows) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
        SessionBuilder builder;
        write_wandering_trace(builder, seed);
        const auto profile = builder.finish();
        for (const Selection& selection :
             {Selection{}, Selection{.time = Range{300'000, 950'000}}, Selection{.object = "first"}}) {
            const StreamChoice streams = fittest_streams(*profile, selection);
            const AccessCensus plain = scan_for(*profile, selection, streams, AccessCensus{false}, {});
            const AccessCensus folded = scan_for(*profile, selection, streams, AccessCensus{true}, {});
            EXPECT_GT(plain.rows, 0U);
            EXPECT_TRUE(folded.accesses == plain.accesses) << seed;
            EXPECT_LE(folded.rows, selection.time || !selection.object.empty() ? plain.rows : plain.rows * 3 / 4)
                << seed;
        }
    }
}

} // namespace
} // namespace memsample::test
