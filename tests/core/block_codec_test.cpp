#include "codec/block_encoder.hpp"
#include "codec/trace_rows.hpp"
#include "store/packing.hpp"

#include <gmock/gmock.h>

#include <rapidcheck/gtest.h>

#include <random>

namespace memsample::test {
namespace {

/// Adds passes to a chunk, and works out their accesses in the plainest way.
class PassList {
public:
    /// A site's id, and an address.
    using Row = std::pair<Id, std::uint64_t>;

    /// Returns the exits after each of the accesses.
    std::vector<std::uint16_t> add_block(const Bytes& registers, std::vector<BlockAccess> accesses) {
        const std::uint32_t block = encoder_.add_block(registers);
        std::vector<std::uint16_t> exits;
        exits.reserve(accesses.size());
        for (BlockAccess& access : accesses) {
            access.number = encoder_.number_of(++last_site_, 0);
            encoder_.add_access(block, access);
            exits.push_back(encoder_.add_exit(block, static_cast<std::uint8_t>(exits.size() + 1)));
        }
        return exits;
    }

    void add_pass(std::uint16_t number, const Column& values) {
        const BlockExit& exit = encoder_.code().exits[number];
        const auto value = [&](std::uint8_t which) { return which != 0 ? values.at(which - 1U) : 0; };
        for (const BlockAccess& access : std::span(encoder_.code().blocks[exit.block].accesses).first(exit.accesses)) {
            rows.emplace_back(encoder_.head().sites[access.number].id,
                              value(access.base) + value(access.index) * access.scale + access.displacement);
        }
        const BlockEncoder::FreePasses free = encoder_.free_passes(exit.accesses);
        *free.exits = number;
        encoder_.add_filled({free.exits + 1, std::copy_n(values.begin(), exit.values, free.values)}, exit.accesses);
    }

    Chunk finish() {
        encoder_.mark_time(1);
        return encoder_.finish();
    }

    static std::vector<Row> decode(const Chunk& chunk) {
        const TraceRows decoded(chunk);
        std::vector<Row> rows;
        rows.reserve(decoded.size());
        for (std::size_t row = 0; row < decoded.size(); ++row) {
            rows.emplace_back(decoded.head.sites[decoded.numbers[row]].id, decoded.addresses[row]);
        }
        return rows;
    }

    std::vector<Row> rows;

private:
    BlockEncoder encoder_{1, 1};
    Id last_site_ = 0;
};

std::vector<BlockAccess> random_accesses(std::mt19937_64& random, std::size_t& values) {
    std::vector<BlockAccess> accesses(1 + random() % (random() % 10 == 0 ? 120 : 6));
    const auto pick = [&] {
        const std::size_t which = random() % (values + 2);
        values = std::max(values, which);
        return static_cast<std::uint8_t>(which);
    };
    for (BlockAccess& access : accesses) {
        access = {random() >> random() % 64, 0, pick(), pick(), static_cast<std::uint8_t>(1 << random() % 4)};
    }
    return accesses;
}

/// Its registers keep strides, copy each other, take a few values, or jump anywhere.
void add_random_passes(PassList& list, std::uint64_t seed, std::size_t rows) {
    struct Code {
        Bytes registers;
        std::vector<std::uint16_t> exits;
    };
    std::mt19937_64 random(seed);
    std::vector<Code> blocks(1 + random() % 60);
    for (Code& block : blocks) {
        std::size_t values = 0;
        const std::vector<BlockAccess> accesses = random_accesses(random, values);
        block.registers.resize(values);
        std::ranges::generate(block.registers, [&] { return static_cast<std::uint8_t>(random() % slot_registers); });
        block.exits = list.add_block(block.registers, accesses);
    }
    std::array<std::uint64_t, slot_registers> machine{};
    for (std::size_t next = 0; list.rows.size() < rows; next = random() % 8 == 0 ? random() : next + 1) {
        const Code& block = blocks[next % blocks.size()];
        Column values;
        values.reserve(block.registers.size());
        for (const std::uint8_t number : block.registers) {
            const std::uint64_t last = machine.at(number);
            const std::array<std::uint64_t, 7> ways{last,
                                                    last + 8,
                                                    last - 4096,
                                                    machine.at(number / 2) + 16,
                                                    (random() % 5) << 61,
                                                    last + 64 * (random() % 9) - 256,
                                                    random() >> random() % 64};
            values.push_back(machine.at(number) = ways.at((random() % 100 == 0 ? random() : number) % ways.size()));
        }
        list.add_pass(random() % 4 == 0 ? block.exits[random() % block.exits.size()] : block.exits.back(), values);
    }
}

RC_GTEST_PROP(BlockCodec, GivesBackEveryAccess, (std::uint64_t seed)) {
    PassList list;
    add_random_passes(list, seed, 1 + seed % 12'000);
    RC_ASSERT_FALSE(PassList::decode(list.finish()) != list.rows);
}

/// The decoder passes over such loops without working out their values.
RC_GTEST_PROP(BlockCodec, GivesBackLoopsThatKeepTheirSteps, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    PassList list;
    std::vector<std::pair<std::uint16_t, Bytes>> blocks(4);
    for (auto& [exit, registers] : blocks) {
        registers = {static_cast<std::uint8_t>(random() % 4), static_cast<std::uint8_t>(random() % 4)};
        exit =
            list.add_block(registers, {{.base = 1}, {.displacement = mib}, {.base = 2, .index = 1, .scale = 4}}).back();
    }
    std::array<std::uint64_t, 4> machine{};
    while (list.rows.size() < 20'000) {
        std::vector<std::size_t> body(1 + random() % 5);
        std::ranges::generate(body, [&] { return random() % blocks.size(); });
        machine.at(random() % machine.size()) = random();
        for (std::uint64_t rounds = random() % (random() % 4 == 0 ? 2000 : 40); rounds > 0; --rounds) {
            for (const std::size_t block : body) {
                const auto& [exit, registers] = blocks[block];
                list.add_pass(exit, {machine.at(registers[0]) += 8 * block, machine.at(registers[1]) -= seed % 3});
            }
        }
    }
    RC_ASSERT_FALSE(PassList::decode(list.finish()) != list.rows);
}

RC_GTEST_PROP(BlockCodec, RefusesOrReadsWhatIsDamaged, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    PassList list;
    add_random_passes(list, seed, 2000);
    Chunk chunk = list.finish();
    Bytes plain;
    append_bytes(plain, decompress(chunk.payload, mib));
    plain[random() % plain.size()] = static_cast<std::uint8_t>(random());
    chunk.payload.clear();
    compress_parts(std::array{ByteSpan(plain)}, Effort::quick, chunk.payload);
    try {
        RC_ASSERT(PassList::decode(chunk).size() == chunk.entry.rows);
    } catch (const FormatError&) {
        RC_SUCCEED("refused");
    }
}

TEST(BlockCodec, RefusesAChunkWithOtherRowsThanItsPasses) {
    PassList list;
    list.add_pass(list.add_block({0}, {{.base = 1}, {.displacement = 8, .base = 1}}).back(), {4096});
    Chunk chunk = list.finish();
    for (const std::uint32_t rows : {1U, 3U}) {
        chunk.entry.rows = rows;
        EXPECT_THROW(PassList::decode(chunk), FormatError) << rows;
    }
}

TEST(BlockCodec, AMatrixProductTakesAlmostNoRoom) {
    constexpr std::uint64_t side = 60;
    PassList list;
    const std::uint16_t inner = list.add_block({0, 1, 2}, {{.base = 1, .index = 2, .scale = 8}, {.base = 3}}).back();
    const std::uint16_t outer = list.add_block({3}, {{.base = 1}}).back();
    for (std::uint64_t cell = 0; cell < side * side; ++cell) {
        for (std::uint64_t step = 0; step < side; ++step) {
            list.add_pass(inner, {mib + cell / side * side * 8, step, 2 * mib + (step * side + cell % side) * 8});
        }
        list.add_pass(outer, {3 * mib + cell * 8});
    }
    const Chunk chunk = list.finish();
    EXPECT_TRUE(PassList::decode(chunk) == list.rows);
    EXPECT_LT(ratio(chunk.payload.size(), list.rows.size()), 0.01);
}

TEST(BlockCodec, ARandomIndexTakesLittleMoreThanItsBits) {
    constexpr std::size_t passes = 100'000;
    std::mt19937_64 random(1);
    PassList list;
    const std::uint16_t exit = list.add_block({0, 1}, {{.base = 1}, {.base = 2}}).back();
    for (std::uint64_t pass = 0; pass < passes; ++pass) {
        list.add_pass(exit, {mib + 4 * pass, 0x7f00'1234'5678 + 64 * (random() % (1 << 20))});
    }
    const Chunk chunk = list.finish();
    EXPECT_TRUE(PassList::decode(chunk) == list.rows);
    EXPECT_NEAR(ratio(8 * chunk.payload.size(), passes), 20.5, 0.5);
}

TEST(BlockCodec, ExitsOfEveryLengthRoundTrip) {
    PassList list;
    for (std::uint64_t block = 0; block < 20'000; ++block) {
        list.add_pass(list.add_block({1}, {{.displacement = block, .base = 1}}).back(), {block * block});
    }
    EXPECT_TRUE(PassList::decode(list.finish()) == list.rows);
}

} // namespace
} // namespace memsample::test
