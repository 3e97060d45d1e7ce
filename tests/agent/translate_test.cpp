// What can't be run on every machine, such as AVX-512, is checked against the assembler and the manual here.

#include "tracing/record_expander.hpp"
#include "translate/block_writer.hpp"

#include <gmock/gmock.h>

#include <rapidcheck/gtest.h>

#include <random>

namespace memsample::agent {
namespace {

/// One block, translated into a buffer.
struct Translation {
    explicit Translation(const Bytes& bytes) {
        plan.pc = 0x1000;
        std::ranges::copy(bytes, plan.bytes.begin());
        plan_block(plan, bytes.size(), [](const Step&) { return Obstacle::none; });
        plan.is_traced.fill(true);
        written = write_block(plan, Variant::recording, true,
                              {code.data(), code.data(), marks.data(), exits.data(), &code[BlockRoom::max_code_bytes],
                               3, recipes.data()});
        book.add(0, {reinterpret_cast<const std::uint8_t*>(recipes.data()), written.recipes * sizeof(Recipe)});
    }

    bool contains(const Bytes& part) const {
        return std::search(code.begin(), code.end(), part.begin(), part.end()) != code.end();
    }

    /// The accesses, as address and size, of a record with these values after its tag.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> expand(const std::vector<std::uint64_t>& words) const {
        Bytes record;
        append_value(record, tag_of(static_cast<std::uint32_t>(written.recipes - 1),
                                    recipes.at(written.recipes - 1).record_bytes));
        for (const std::uint64_t word : words) {
            append_value(record, word);
        }
        record.resize(record.size() + 8);
        std::vector<std::pair<std::uint64_t, std::uint32_t>> accesses;
        const Expansion expansion = expand_records(book, ByteSpan(record).first(record.size() - 8), 0,
                                                   [&](std::span<const Touch> touches, std::size_t) {
                                                       for (const Touch& touch : touches) {
                                                           accesses.emplace_back(touch.address, touch.size);
                                                       }
                                                       return true;
                                                   });
        EXPECT_TRUE(expansion.is_whole);
        return accesses;
    }

    BlockPlan plan;
    Bytes code = Bytes(BlockRoom::max_code_bytes + BlockRoom::max_exits * stub_bytes);
    std::array<Mark, BlockRoom::max_marks> marks;
    std::array<Exit, BlockRoom::max_exits> exits;
    std::array<Recipe, BlockRoom::max_recipes> recipes;
    WrittenBlock written;
    RecipeBook book;
};

using Accesses = std::vector<std::pair<std::uint64_t, std::uint32_t>>;

TEST(Translate, StoresARegisterOnceForAllThatFollowsFromIt) {
    // mov (%rdi),%rax; add $16,%rdi; lea 8(%rdi),%rsi; mov %rax,(%rsi); mov (%rax),%ecx
    const Translation block(
        {0x48, 0x8b, 0x07, 0x48, 0x83, 0xc7, 0x10, 0x48, 0x8d, 0x77, 0x08, 0x48, 0x89, 0x06, 0x8b, 0x08});
    EXPECT_EQ(block.expand({0x5000, 0x9000}), (Accesses{{0x5000, 8}, {0x5018, 8}, {0x9000, 4}}));
}

TEST(Translate, RecordsTheLanesOfAnAvx512Scatter) {
    // vpscatterqd %ymm0,64(%rdi,%zmm25,4){%k2}
    const Translation block({0x62, 0xb2, 0x7d, 0x42, 0xa1, 0x44, 0x8f, 0x10});
    EXPECT_TRUE(block.contains({0x62, 0x41, 0x7e, 0x48, 0x7f, 0x8b, 0x0c, 0x00, 0x00, 0x00}))
        << "vmovdqu32 %zmm25,12(%r11)";
    EXPECT_TRUE(block.contains({0xc4, 0xc1, 0x78, 0x91, 0x53, 0x4c})) << "kmovw %k2,76(%r11)";
    EXPECT_EQ(block.expand({0x5000, 1, 2, UINT64_MAX, 4, 5, 6, 7, 8, 0xff85}),
              (Accesses{{0x5044, 4}, {0x503c, 4}, {0x5060, 4}}));
}

TEST(Translate, RecordsTheActivePartOfAMaskedAccess) {
    // vmovdqu8 (%rsi),%zmm16{%k1}{z}
    const Translation load({0x62, 0xe1, 0x7f, 0xc9, 0x6f, 0x06});
    EXPECT_TRUE(load.contains({0xc4, 0xc1, 0xf8, 0x91, 0x4b, 0x0c})) << "kmovq %k1,12(%r11)";
    EXPECT_EQ(load.expand({0x5000, 0xff'ffff'ff00}), (Accesses{{0x5008, 32}}));
    EXPECT_EQ(load.expand({0x5000, 0}), Accesses{});
    // vpcompressd %zmm0,(%rdi){%k3}
    EXPECT_EQ(Translation({0x62, 0xf2, 0x7d, 0x4b, 0x8b, 0x07}).expand({0x5000, 0xdead'8101}),
              (Accesses{{0x5000, 12}}));
    // vpaddd (%rdi){1to16},%zmm1,%zmm0{%k1}
    EXPECT_EQ(Translation({0x62, 0xf1, 0x75, 0x59, 0xfe, 0x07}).expand({0x5000}), (Accesses{{0x5000, 4}}));
}

TEST(Translate, KnowsWhatItCannotMove) {
    for (const Bytes& bytes : {Bytes{0x65, 0x48, 0x8b, 0x00}, Bytes{0xcd, 0x80}, Bytes{0x48, 0xcf}, Bytes{0x48, 0xcb},
                               Bytes{0xc7, 0xf8, 0, 0, 0, 0}, Bytes{0x06}}) {
        EXPECT_EQ(Translation(bytes).plan.obstacle, Obstacle::instruction);
        EXPECT_EQ(Translation(bytes).plan.step_count, 0);
    }
}

TEST(Translate, ASampleOnTheWayOutOfABranchIsThatBranchs) {
    // mov (%rdi), %rax; jz +0x40; mov (%rsi), %rax; ret
    const Translation block({0x48, 0x8b, 0x07, 0x74, 0x40, 0x48, 0x8b, 0x06, 0xc3});
    const Exit& taken = block.exits.at(block.written.exits - 1);
    ASSERT_EQ(taken.pc, 0x1045U);
    EXPECT_EQ(block.book.original_place(taken.displacement_at).access_pc, 0x1003U);
}

RC_GTEST_PROP(Translate, AnyCodeFitsItsRoom, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    Bytes bytes;
    while (bytes.size() + 15 <= BlockPlan::max_bytes) {
        Bytes candidate(15);
        std::ranges::generate(candidate, [&] { return static_cast<std::uint8_t>(random()); });
        if (const Step step = decode_step(candidate, 0); step.flow == Flow::next && step.access_count > 0) {
            append_bytes(bytes, ByteSpan(candidate).first(step.length));
        }
    }
    const Translation block(bytes);
    RC_ASSERT(static_cast<std::size_t>(block.written.end - block.code.data()) <= BlockRoom::max_code_bytes / 2);
    RC_ASSERT(block.written.marks <= BlockRoom::max_marks);
    for (const Recipe& recipe : block.book.recipes()) {
        RC_ASSERT(recipe.shape != Shape::block);
        RC_ASSERT(recipe.record_bytes <= max_record_bytes);
    }
}

/// The program can write anything to the memory that it shares with the recorder.
RC_GTEST_PROP(RecordExpander, SurvivesDamagedRecipesAndRecords, (std::uint64_t seed)) {
    std::mt19937_64 random(seed);
    Translation block({0x48, 0x8b, 0x07, 0xf3, 0x48, 0xa5, 0x62, 0xb2, 0x7d, 0x42, 0xa1, 0x44, 0x8f, 0x10, 0x50});
    Bytes recipes(reinterpret_cast<const std::uint8_t*>(block.recipes.data()),
                  reinterpret_cast<const std::uint8_t*>(&block.recipes[block.written.recipes]));
    for (int damage = 0; damage < 4; ++damage) {
        recipes[random() % recipes.size()] = static_cast<std::uint8_t>(random());
    }
    RecipeBook book;
    book.add(0, recipes);
    Bytes records;
    while (records.size() < 400) {
        const auto recipe = static_cast<std::uint32_t>(random() % 6);
        append_value(records, random() % 2 == 0 ? tag_of(recipe, block.recipes.at(recipe).record_bytes)
                                                : static_cast<std::uint32_t>(random()));
    }
    std::size_t batches = 0;
    expand_records(book, ByteSpan(records).first(records.size() - 8), 0,
                   [&](std::span<const Touch> touches, std::size_t) {
                       RC_ASSERT(std::ranges::max(touches, {}, &Touch::operand).operand < book.operands().size());
                       return ++batches < 10;
                   });
    RC_ASSERT(batches <= 10U);
}

} // namespace
} // namespace memsample::agent
