#include "x86/result_trail.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace memsample::test {
namespace {

const std::vector<Bytes> trail_pieces{
    {0xe8, 0, 0, 0, 0},             // call
    {0x48, 0x89, 0xc3},             // mov %rax,%rbx
    {0x48, 0x89, 0x44, 0x24, 0x08}, // mov %rax,8(%rsp)
    {0x48, 0x8b, 0x7c, 0x24, 0x08}, // mov 8(%rsp),%rdi
    {0x66, 0x48, 0x0f, 0x6e, 0xc8}, // movq %rax,%xmm1
    {0x66, 0x0f, 0x6c, 0xc1},       // punpcklqdq %xmm1,%xmm0
    {0x0f, 0x11, 0x45, 0x10},       // movups %xmm0,16(%rbp)
    {0x48, 0x83, 0xc0, 0x08},       // add $8,%rax
    {0x74, 0xf0},                   // je, backwards
    {0xc3},                         // ret
};

Bytes trail_code(const std::vector<std::size_t>& pieces) {
    Bytes bytes;
    for (const std::size_t piece : pieces) {
        bytes.insert(bytes.end(), trail_pieces.at(piece).begin(), trail_pieces.at(piece).end());
    }
    return bytes;
}

CallClues trail_of(const Bytes& bytes, std::size_t call) {
    return x86::trace_call(x86::FunctionCode(bytes, 0x1000, true), bytes, call, true, 0);
}

TEST(ResultTrail, FollowsAPointerIntoTheUpperHalfOfAVectorStore) {
    std::vector<std::vector<std::int64_t>> stores;
    const CallClues clues = trail_of(trail_code({0, 4, 5, 6, 9}), 0);
    for (const CallClues::Result& result : clues.results) {
        if (result.clue.root == x86::rbp && std::ranges::count(stores, result.clue.offsets) == 0) {
            stores.push_back(result.clue.offsets);
        }
    }
    EXPECT_EQ(stores, (std::vector<std::vector<std::int64_t>>{{24, 0}}));
}

TEST(ResultTrail, TellsWhatAFunctionAddsToThePointerThatItReturns) {
    EXPECT_EQ(trail_of(trail_code({0, 9}), 0).returned_header, 0U);
    EXPECT_EQ(trail_of(trail_code({0, 7, 9}), 0).returned_header, 8U);
    EXPECT_EQ(trail_of(trail_code({0, 0, 9}), 0).returned_header, std::nullopt);
}

TEST(ResultTrail, DamagedCodeGivesBoundedClues) {
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::vector<std::size_t> pieces(60);
        std::ranges::generate(pieces, [&] { return random() % (trail_pieces.size() - 1); });
        pieces.front() = 0;
        Bytes bytes = trail_code(pieces);
        for (int damage = 0; damage < round % 10; ++damage) {
            bytes[5 + random() % (bytes.size() - 5)] = static_cast<std::uint8_t>(random());
        }
        CallClues clues = trail_of(bytes, 0);
        EXPECT_LE(clues.results.size(), 256U);
        clues.for_each_clue([](const TypeClue& clue) { EXPECT_FALSE(clue.offsets.empty()); });
    }
}

} // namespace
} // namespace memsample::test
