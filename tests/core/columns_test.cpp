#include "store/columns.hpp"
#include "store/schema.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>

namespace memsample::test {
namespace {

/// Values shaped so that each encoding gets its turn.
Column shaped_values(unsigned shape, const Column& keys, std::mt19937_64& random) {
    Column values;
    const Column pool{random(), random(), 0, UINT64_MAX};
    for (std::size_t row = 0; row < keys.size(); ++row) {
        const Column choices{pool[0],
                             random(),
                             random() >> random() % 64,
                             pool[1] + 1000 * row + random() % 8,
                             pool[keys[row] % 4] + row,
                             pool[random() % 4]};
        values.push_back(choices[shape % choices.size()]);
    }
    return values;
}

Bytes encoded(const Column& keys, const Column& values) {
    Bytes payload;
    encode_column(1, keys, {}, payload);
    encode_column(2, values, std::array{KeyColumn{1, &keys}}, payload);
    return payload;
}

TEST(Columns, IntegersRoundTrip) {
    EXPECT_TRUE(rc::check([](std::uint64_t seed, unsigned shape, std::uint16_t size) {
        std::mt19937_64 random(seed);
        Column keys(size % 6000);
        std::ranges::generate(keys, [&] { return random() % 4 + 4096 * (random() % 2); });
        const Column values = shaped_values(shape, keys, random);
        const Bytes payload = encoded(keys, values);
        std::array<Column, 2> storage;
        ColumnReader reader(payload, keys.size(), storage);
        return reader.integers(2) == values && reader.integers(1) == keys;
    }));
}

TEST(Columns, TextsRoundTrip) {
    EXPECT_TRUE(rc::check([](const std::vector<std::string>& texts) {
        Bytes payload;
        encode_column(1, texts, payload);
        std::array<Column, 1> storage;
        return ColumnReader(payload, texts.size(), storage).texts(1) == texts;
    }));
}

TEST(Columns, DamagedPayloadsDecodeOrThrow) {
    EXPECT_TRUE(rc::check([](std::uint64_t seed, unsigned shape) {
        std::mt19937_64 random(seed);
        const Column keys = shaped_values(5, Column(200), random);
        Bytes payload = encoded(keys, shaped_values(shape, keys, random));
        payload[random() % payload.size()] = static_cast<std::uint8_t>(random());
        try {
            std::array<Column, 2> storage;
            return ColumnReader(payload, keys.size(), storage).integers(2).size() == keys.size();
        } catch (const FormatError&) {
            return true;
        }
    }));
}

TEST(Columns, InterleavedStreamsCostLittleWithTheirKey) {
    std::mt19937_64 random(1);
    Column keys(10'000);
    std::ranges::generate(keys, [&] { return random() % 4; });
    EXPECT_LT(encoded(keys, shaped_values(4, keys, random)).size(), keys.size());
}

TEST(Columns, ReadersSkipColumnsThatTheyDoNotKnowAndZeroThoseThatAreAbsent) {
    Bytes payload;
    encode_column(1, Column{1, 2}, {}, payload);
    encode_column(40, std::vector<std::string>{"from a", "later release"}, payload);
    const std::vector<Cache> caches = decode_records<Cache>(payload, 2);
    EXPECT_EQ(caches[1].level, 2U);
    EXPECT_EQ(caches[1].size, 0U);
}

} // namespace
} // namespace memsample::test
