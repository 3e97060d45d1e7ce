#include "codec/trace_decoder.hpp"
#include "locality/approximator.hpp"
#include "report/views.hpp"
#include "store/packing.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

#include <rapidcheck/gtest.h>

namespace memsample::test {
namespace {

/// Nested loops and branches over sites with strides, links, few values or no order at all.
class RandomProgram {
public:
    explicit RandomProgram(std::uint64_t seed) : random_(seed), last_(1 + random_() % 40) {
        while (accesses.size() < 5000) {
            run(3, random_());
        }
    }

    Accesses accesses;

private:
    void access(std::size_t site) {
        std::uint64_t& last = last_[site];
        const std::uint64_t before = accesses.empty() ? 0 : accesses.back().address;
        const std::array<std::uint64_t, 7> ways{last,
                                                last + 8 * site,
                                                last - 3,
                                                before + 16,
                                                last_[site / 2] - 4096,
                                                (1 + random_() % 5) << 40,
                                                random_() >> random_() % 64};
        last = ways.at(random_() % 200 == 0 ? random_() % ways.size() : site % ways.size());
        accesses.push_back({static_cast<Id>(site + 1), last});
    }

    void run(int depth, std::uint64_t shape) {
        for (std::uint64_t passes = 1 + random_() % (depth == 0 ? 40 : 4); passes > 0; --passes) {
            for (std::uint64_t rest = shape, parts = 1 + shape % 4; parts > 0; --parts, rest /= 97) {
                if (depth > 0 && rest / 4 % 3 == 0) {
                    run(depth - 1, rest * 0x9e3779b97f4a7c15);
                } else if (rest % 11 != 0 || random_() % 2 == 0) {
                    access(rest / 16 % last_.size());
                }
            }
        }
    }

    std::mt19937_64 random_;
    std::vector<std::uint64_t> last_;
};

Accesses decode_trace(const Chunk& chunk) {
    const TraceRows rows(chunk);
    Accesses accesses;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        accesses.push_back({rows.head.sites[rows.numbers[row]].id, rows.addresses[row]});
    }
    return accesses;
}

RC_GTEST_PROP(TraceCodec, RoundTripsLoops, (std::uint64_t seed)) {
    const Accesses accesses = RandomProgram(seed).accesses;
    RC_ASSERT_FALSE(decode_trace(encode_trace(accesses)) != accesses);
}

RC_GTEST_PROP(TraceCodec, RoundTripsAnything, (const std::vector<std::pair<std::uint8_t, std::uint64_t>>& pairs)) {
    RC_PRE(!pairs.empty());
    Accesses accesses;
    for (const auto& [site, address] : pairs) {
        accesses.push_back({site, address});
    }
    Chunk chunk = encode_trace(accesses);
    RC_ASSERT_FALSE(decode_trace(chunk) != accesses);
    ++chunk.entry.rows;
    RC_ASSERT_THROWS_AS(decode_trace(chunk), FormatError);
}

RC_GTEST_PROP(TraceCodec, KeepsTimesAndRegionsAlsoInAnExcerpt, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    std::array<Id, 64> regions{};
    SampleColumns expected;
    TraceEncoder encoder(2, 7);
    for (std::uint64_t time = 1000; encoder.rows() < 300; time += random() % 50) {
        const std::uint64_t start = random() % regions.size();
        const std::uint64_t end = start + 1 + random() % (regions.size() - start);
        const auto region = static_cast<Id>(1 + random() % 5);
        std::fill(regions.begin() + start, regions.begin() + end, region);
        encoder.place(start, end, region);
        encoder.mark_time(time);
        for (std::uint64_t count = 1 + random() % 30; count > 0; --count, time += 16) {
            const std::uint64_t address = start + random() % (end - start);
            encoder.add(encoder.number_of(1, address % 2), address);
            expected[Field::time].push_back(time);
            expected[Field::code_base].push_back(address % 2);
            expected[Field::region].push_back(regions.at(address));
            expected[Field::thread].push_back(7);
        }
        encoder.mark_time(time);
    }
    const Chunk whole = encoder.finish();
    const std::size_t begin = seed % 2 * random() % 100;
    const std::size_t end = whole.entry.rows - seed / 2 % 2 * random() % 100;
    const Chunk part = TraceRows(whole).excerpt(begin, end).finish();
    const TraceRows rows(part);
    RC_ASSERT(rows.size() == end - begin);
    const std::vector<Id> found = rows.regions(0, rows.size());
    SampleColumns decoded;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        decoded[Field::code_base].push_back(rows.head.sites[rows.numbers[row]].code_base);
        decoded[Field::region].push_back(found[row]);
        decoded[Field::thread].push_back(owner_of_trace(part.payload).thread);
        decoded[Field::time].push_back(rows.head.time_at(row));
    }
    for (const Field field : {Field::code_base, Field::region, Field::thread}) {
        RC_ASSERT(decoded[field] == Column(expected[field].begin() + begin, expected[field].begin() + end));
    }
    RC_ASSERT(
        std::equal(decoded[Field::time].begin(), decoded[Field::time].end(), expected[Field::time].begin() + begin));
}

RC_GTEST_PROP(TraceCodec, RefusesOrReadsWhatIsDamaged, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    Chunk chunk = encode_trace(RandomProgram(seed).accesses);
    Bytes plain;
    append_bytes(plain, decompress(chunk.payload, mib));
    plain[random() % plain.size()] = static_cast<std::uint8_t>(random());
    chunk.payload.clear();
    compress_parts(std::array{ByteSpan(plain)}, Effort::quick, chunk.payload);
    try {
        RC_ASSERT(decode_trace(chunk).size() == chunk.entry.rows);
    } catch (const FormatError&) {
        RC_SUCCEED("refused");
    }
}

TEST(TraceCodec, NestedLoopsTakeAlmostNoRoom) {
    constexpr std::uint64_t side = 60;
    Accesses accesses;
    for (std::uint64_t cell = 0; cell < side * side; ++cell) {
        for (std::uint64_t inner = 0; inner < side; ++inner) {
            accesses.push_back({1, 0x10000 + 8 * (cell / side * side + inner)});
            accesses.push_back({2, 0x90000 + 8 * (inner * side + cell % side)});
        }
        accesses.push_back({3, 0xf0000 + 8 * cell});
    }
    const Chunk chunk = encode_trace(accesses);
    EXPECT_LT(ratio(chunk.payload.size(), accesses.size()), 0.001);
    EXPECT_TRUE(decode_trace(chunk) == accesses);
}

TEST(TraceCodec, LongPathsAndManySitesRoundTrip) {
    Accesses accesses;
    for (std::uint64_t index = 0; index < 30'000; ++index) {
        accesses.push_back({static_cast<Id>(index % 5000), index * index});
    }
    EXPECT_TRUE(decode_trace(encode_trace(accesses)) == accesses);
}

class ApproximateTrace : public testing::Test {
protected:
    static constexpr std::uint64_t table = 0x100'0000;
    static constexpr std::uint64_t table_bytes = 256 * kib;

    ApproximateTrace() {
        add_trace_stream(builder, Reduction::approximate);
        SiteAccesses sites(random_site + 1, {8});
        Approximator approximator;
        std::mt19937_64 random(1);
        for (std::uint64_t part = 0; part < 2; ++part) {
            Accesses own;
            for (std::uint64_t index = 0; index < 200'000; ++index) {
                own.push_back({stream_site, 0x10000 + 8 * index});
                // A tenth of the table takes half of the accesses.
                own.push_back({random_site, table + random() % (table_bytes / (index % 2 == 0 ? 80 : 8)) * 8});
            }
            const Chunk exact = encode_trace(own, part * second);
            const Chunk reduced = approximator.reduce(exact, sites);
            EXPECT_LT(100 * reduced.payload.size(), exact.payload.size());
            builder.writer().add(reduced);
            accesses.insert(accesses.end(), own.begin(), own.end());
        }
        profile = builder.finish();
    }

    SessionBuilder builder;
    Id stream_site = builder.site({{"scan", "a.c", 1}});
    Id random_site = builder.site({{"look_up", "a.c", 2}});
    Accesses accesses;
    std::unique_ptr<Profile> profile;
};

TEST_F(ApproximateTrace, KeepsRegularAddressesAndTheCacheBehaviourOfTheRest) {
    const Accesses made = read_trace(*profile);
    ASSERT_EQ(made.size(), accesses.size());
    EXPECT_TRUE(std::ranges::equal(made, accesses, [&](const TracedAccess& one, const TracedAccess& truth) {
        return one.site == random_site
                   ? truth.site == random_site && one.address - table < table_bytes && one.address % 8 == 0
                   : one == truth;
    }));
    EXPECT_LT(largest_difference(simulate_lru(made), simulate_lru(accesses)), 0.01);
}

TEST_F(ApproximateTrace, FollowsItsSeedWhateverIsSelected) {
    const Accesses made = read_trace(*profile);
    EXPECT_TRUE(read_trace(*profile, {.time = Range{second}}) == Accesses(made.begin() + made.size() / 2, made.end()));
    EXPECT_FALSE(read_trace(*profile, {.seed = 2}) == made);
}

TEST_F(ApproximateTrace, HasAnExactCurveOnlyOfEverything) {
    const Report whole = reuse_view(*profile, {}, {});
    EXPECT_EQ(whole.facts.at(0, "method"), Cell("measured"));
    EXPECT_DOUBLE_EQ(std::get<double>(whole.table.at(4, "miss_ratio")), simulate_lru(accesses)[2]);
    EXPECT_EQ(reuse_view(*profile, {{.function = "look_up"}}, {}).facts.at(0, "method"), Cell("estimated"));
}

TEST(Approximator, ShrinksAGatherFromItsFirstTouchOfTheTable) {
    for (const std::uint64_t table_bytes : {mib, 16 * mib}) {
        SessionBuilder builder;
        add_trace_stream(builder, Reduction::approximate);
        const Id site = builder.site({{"look_up", "a.c", 1}});
        std::mt19937_64 random(1);
        Accesses accesses(400'000);
        std::ranges::generate(accesses, [&] { return TracedAccess{site, 64 * mib + random() % table_bytes / 8 * 8}; });
        const Chunk exact = encode_trace(accesses);
        const Chunk reduced = Approximator().reduce(exact, SiteAccesses(site + 1, {8}));
        EXPECT_LT(100 * reduced.payload.size(), exact.payload.size()) << table_bytes;
        builder.writer().add(reduced);
        EXPECT_LT(largest_difference(simulate_lru(read_trace(*builder.finish())), simulate_lru(accesses)), 0.005);
    }
}

TEST(TraceLimits, ASmallFileCannotClaimAllMemory) {
    SessionBuilder builder;
    add_trace_stream(builder);
    const Id site = builder.site({{"f", "a.c", 1}});
    Accesses accesses(max_trace_rows);
    for (std::uint64_t address = 0, part = 0; part < 3; ++part) {
        std::ranges::generate(accesses, [&] { return TracedAccess{site, address += 4096}; });
        builder.writer().add(encode_trace(accesses));
    }
    const auto profile = builder.finish();
    EXPECT_LT(profile->session().file().file_size(), 4 * kib);
    EXPECT_THAT([&] { reuse_view(*profile, {}, {}); }, testing::ThrowsMessage<Error>(testing::HasSubstr("limit")));
}

RC_GTEST_PROP(DistanceCounter, FindsLinesByTheirDepth, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    DistanceCounter counter(Keeps::order);
    std::vector<std::uint64_t> stack;
    const std::uint64_t lines = 1 + random() % 300;
    for (std::uint64_t count = seed % 8 == 0 ? 40'000 : 1 + random() % 2000; count > 0; --count) {
        const std::uint64_t line = random() % (1 + random() % lines);
        counter.touch(line * line_bytes, 1);
        std::erase(stack, line);
        stack.insert(stack.begin(), line);
    }
    for (std::size_t depth = 0; depth < stack.size(); ++depth) {
        RC_ASSERT(counter.line_near(depth, 0, UINT64_MAX, 1).value_or(lines) == stack[depth]);
        RC_ASSERT(counter.line_near(0, stack[depth], stack[depth], depth + 1).has_value());
        RC_ASSERT(counter.has_line(stack[depth]));
    }
    RC_ASSERT(!counter.has_line(lines));
}

} // namespace
} // namespace memsample::test
