#include "analysis/distance_counter.hpp"
#include "store/access_chunk.hpp"

#include <gtest/gtest.h>

#include <rapidcheck/gtest.h>

#include <random>

namespace memsample::test {
namespace {

/// The definition: a line's depth in a stack of lines, with the last one touched on top.
class NaiveStack {
public:
    std::uint64_t measure(std::uint64_t address, std::uint64_t size) {
        std::uint64_t distance = 0;
        for (std::uint64_t line = address / 64; line <= (address + size - 1) / 64; ++line) {
            std::size_t place = lines_.size();
            for (const std::uint64_t* const lines = lines_.data(); place > 0 && lines[place - 1] != line;) {
                --place;
            }
            distance = std::max(distance, place > 0 ? lines_.size() - place : Distance::infinite);
            if (place > 0) {
                lines_.erase(lines_.begin() + static_cast<std::ptrdiff_t>(place - 1));
            }
            lines_.push_back(line);
        }
        return distance;
    }
    std::size_t size() const { return lines_.size(); }

private:
    std::vector<std::uint64_t> lines_;
};

/// Mostly near the last address, now and then anywhere among `lines` lines that lie `spread` bytes apart.
void compare_with_naive(std::uint64_t seed, std::size_t accesses, std::uint64_t lines, std::uint64_t spread,
                        unsigned far_one_in) {
    std::mt19937_64 random(seed);
    DistanceCounter counter(seed % 2 == 0);
    NaiveStack naive;
    for (std::size_t index = 0; index < accesses; ++index) {
        const std::uint64_t address =
            (random() % far_one_in == 0 ? random() % lines : random() % 5) * spread + random() % 64;
        const std::uint64_t size = std::uint64_t{1} << random() % (random() % 50 == 0 ? 9 : 4);
        const std::uint64_t expected = naive.measure(address, size);
        if (random() % 3 == 0) {
            counter.touch(address, size);
        } else if (const std::uint64_t measured = counter.measure(address, size); measured != expected) {
            RC_FAIL(fmt::format("access {} has distance {}, and not {}", index, expected, measured));
        }
    }
    RC_ASSERT(counter.lines() == naive.size());
}

RC_GTEST_PROP(DistanceCounter, EqualsANaiveStack, (std::uint64_t seed)) {
    compare_with_naive(seed, 2000, *rc::gen::inRange(1, 400), *rc::gen::element<std::uint64_t>(8, 64, 4096, 1ULL << 33),
                       2);
}

TEST(DistanceCounter, EqualsANaiveStackAcrossRenumberings) {
    EXPECT_NO_THROW(compare_with_naive(1, 900'000, 3000, 192, 60));
}

RC_GTEST_PROP(DistanceBins, HoldTheirDistances, (std::uint64_t any)) {
    const std::uint64_t lines = any % Distance::infinite >> *rc::gen::inRange(0, 40);
    const std::size_t bin = log_bin(lines);
    RC_ASSERT(first_in_log_bin(bin) <= lines);
    RC_ASSERT(lines < first_in_log_bin(bin + 1));
    RC_ASSERT(Distance::unpack(Distance{lines, any % 2 == 0}.pack()).lines == lines);
    RC_ASSERT(Distance::unpack(Distance{lines, any % 2 == 0}.pack()).is_censored == (any % 2 == 0));
}

RC_GTEST_PROP(AccessChunk, RoundTrips, (const std::vector<std::pair<std::uint8_t, std::uint64_t>>& accesses)) {
    RC_PRE(!accesses.empty());
    constexpr std::uint64_t middle = std::uint64_t{1} << 63;
    AccessChunkBuilder builder(2, 7);
    RC_ASSERT(builder.add_window(0, 1000, 1));
    RC_ASSERT(builder.add_window(500, middle, 1));
    RC_ASSERT(!builder.add_window(middle - 1, middle + 1, 2));
    RC_ASSERT(builder.add_window(middle + 8, UINT64_MAX, 2));
    builder.mark_time(1000);
    SampleColumns expected;
    for (const auto& [site, address] : accesses) {
        builder.reserve(1);
        builder.add(builder.number_of(site / 2U, site % 2 * middle), address);
        expected[Field::time].push_back(1000 + 10 * expected[Field::site].size());
        expected[Field::site].push_back(site / 2);
        expected[Field::code_base].push_back(site % 2 * middle);
        expected[Field::address].push_back(address);
        expected[Field::region].push_back(address < middle                                 ? 1
                                          : address >= middle + 8 && address != UINT64_MAX ? 2
                                                                                           : 0);
        expected[Field::thread].push_back(7);
    }
    builder.mark_time(1000 + 10 * accesses.size());
    ChunkEntry entry;
    const Bytes payload = builder.take(entry);
    SampleColumns decoded;
    decode_accesses(payload, entry.rows, FieldSet::all(), decoded);
    for (const Field field :
         {Field::time, Field::site, Field::code_base, Field::address, Field::region, Field::thread}) {
        RC_ASSERT(decoded[field] == expected[field]);
    }
    RC_ASSERT_THROWS_AS(decode_accesses(payload, entry.rows + 1, FieldSet::all(), decoded), FormatError);
}

} // namespace
} // namespace memsample::test
