#include "support/assembler.hpp"
#include "x86/blame.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace memsample::test {
namespace {

using namespace x86;

class TimerBlame : public testing::Test {
protected:
    static constexpr std::uint64_t zero_flag = 1U << 6;
    static constexpr std::uint64_t code_base = 0x5000'0000;

    void SetUp() override {
#ifndef __x86_64__
        GTEST_SKIP() << "the assembler here is not for x86-64";
#endif
    }

    /// Interrupts the function `text` at its instruction number `interrupted`, from 0.
    Blame blame(const std::string& text, std::size_t interrupted, const std::map<Register, std::uint64_t>& values,
                std::uint64_t flags = 0) {
        const FunctionCode code(assemble(text), 0, true);
        Registers registers{.flags = flags};
        for (const auto& [number, value] : values) {
            registers.values.at(number) = value;
        }
        const Blame result = BlamePlan(code, code.instructions()[interrupted].offset).apply(registers, code_base);
        blamed = *code.index_at(result.offset);
        return result;
    }

    std::size_t blamed = 0;
};

TEST_F(TimerBlame, ChargesTheInstructionBeforeTheInterruptedOne) {
    const Blame result = blame("nop; add 16(%rdi,%rcx,8),%rax; inc %rcx; ret", 2, {{rdi, 0x1000}, {rcx, 3}});
    EXPECT_EQ(blamed, 1U);
    EXPECT_EQ(result.address, 0x1000U + 16 + 24);
    EXPECT_EQ(result.kind, AccessKind::load);
    EXPECT_EQ(result.size, 8);
    EXPECT_FALSE(result.inferred);
}

TEST_F(TimerBlame, KnowsStoresUpdatesAndTheStack) {
    EXPECT_EQ(blame("vmovups %ymm0,(%rdi); ret", 1, {}).size, 32);
    EXPECT_EQ(blame("incl (%rdi); ret", 1, {}).kind, AccessKind::store);
    EXPECT_EQ(blame("push %rbx; ret", 1, {{rsp, 0x7000}}).address, 0x7000U);
    EXPECT_EQ(blame("pop %rbx; ret", 1, {{rsp, 0x7000}}).address, 0x7000U - 8);
    EXPECT_EQ(blame("mov 0x100(%rip),%eax; ret", 1, {}).address, code_base + 6 + 0x100);
}

TEST_F(TimerBlame, RebuildsAnOverwrittenIndexFromWhatMadeIt) {
    const std::uint64_t state = 0xdead'beef'1234'5678;
    EXPECT_EQ(blame("mov %rdx,%rax; shr $33,%rax; and $0xffff,%eax; mov (%r8,%rax,4),%eax; ret", 4,
                    {{rdx, state}, {r8, 0x10000}, {rax, 7}})
                  .address,
              0x10000 + (state >> 33 & 0xffff) * 4);
    EXPECT_EQ(blame("movslq %edx,%rax; mov (%r8,%rax,4),%eax; ret", 2, {{rdx, 0xffff'fffe}, {r8, 0x10000}}).address,
              0x10000U - 8);
    EXPECT_EQ(blame("lea 8(%rax),%rdx; mov (%rax),%rax; ret", 2, {{rdx, 0x2008}, {rax, 5}}).address, 0x2000U);
    EXPECT_EQ(blame("mov %rdx,%rax; inc %rdx; mov (%r8,%rax,4),%eax; ret", 3, {{rdx, 6}, {r8, 0x10000}}).address,
              0x10000U + 20);
}

TEST_F(TimerBlame, StepsACounterBackToRebuildAnIndex) {
    EXPECT_EQ(blame("mov %rax,%rdx; add %rsi,%rax; and $0xff,%edx; lea (%r8,%rdx,8),%rdx; mov (%rdx),%rdx; ret", 5,
                    {{rax, 0x1234}, {rsi, 0x30}, {r8, 0x10000}})
                  .address,
              0x10000U + 4 * 8);
    EXPECT_EQ(blame("movslq %edx,%rax; add $3,%edx; mov (%r8,%rax,4),%eax; ret", 3, {{rdx, 1}, {r8, 0x10000}}).address,
              0x10000U - 8);
    // The upper half of rdx is gone.
    EXPECT_EQ(blame("mov %rdx,%rax; add $3,%edx; mov (%r8,%rax,4),%eax; ret", 3, {{rdx, 9}, {r8, 0x10000}}).address,
              0U);
}

TEST_F(TimerBlame, AnIndexThatIsGoneLeavesOnlyTheArray) {
    for (const char* text : {"1: mov (%rsi),%eax; mov (%r8,%rax,4),%eax; add $4,%rsi; jnz 1b",
                             "1: mov (%rsi),%eax; mov -4000(%r8,%rax,4),%eax; add $4,%rsi; jnz 1b",
                             "nop; vpgatherdd %ymm2,(%r8,%ymm1,4),%ymm0; ret"}) {
        const Blame result = blame(text, 2, {{r8, 0x10000}, {rax, 77}});
        EXPECT_EQ(result.address, 0U) << text;
        EXPECT_LE(result.anchor - 0x10000, 4U) << text;
    }
}

TEST_F(TimerBlame, AChaseInALoopGivesTheNextNodeAsInferred) {
    const Blame result = blame("1: mov 8(%rax),%rax; dec %rcx; jnz 1b; ret", 1, {{rax, 0x9000}});
    EXPECT_EQ(result.address, 0x9008U);
    EXPECT_TRUE(result.inferred);
}

TEST_F(TimerBlame, ASegmentGivesADistanceFromTheThreadPointer) {
    const Blame result = blame("mov %fs:-64(%rdi),%rax; ret", 1, {{rdi, 8}});
    EXPECT_TRUE(result.is_thread_relative);
    EXPECT_EQ(static_cast<std::int64_t>(result.address), -56);
}

TEST_F(TimerBlame, InventsNothing) {
    const std::vector<std::pair<const char*, std::size_t>> cases{
        {"mov (%rax),%rax; ret", 1},                                  // no loop
        {"1: mov (%rsi),%rax; mov (%rax),%rax; dec %rcx; jnz 1b", 2}, // a loop, but not of links
        {"lea (%rdi,%rsi),%rax; ret", 1},
        {"nopl (%rdi); ret", 1},
        {"call *(%rdi); ret", 1},
        {"test %ecx,%ecx; jz 1f; mov (%rdi),%eax; 1: ret", 3}, // it may have come by the jump
        {"mov (%rdi),%eax; ret", 0},
        {"1: mov (%rsi),%rdi; cmp (%rdi),%eax; jz 1b; ret", 0}, // on entry, rdi means nothing
    };
    for (const auto& [text, interrupted] : cases) {
        const Blame result = blame(text, interrupted, {{rax, 0x9000}, {rdi, 0x8000}, {rsi, 0x7000}}, zero_flag);
        EXPECT_EQ(result.address + result.anchor, 0U) << text;
    }
}

TEST_F(TimerBlame, FlagsTellWhichWayABranchTargetWasReached) {
    EXPECT_EQ(blame("test %ecx,%ecx; jz 1f; mov (%rdi),%eax; 1: ret", 3, {{rdi, 0x8000}}, 0).address, 0x8000U);
}

TEST_F(TimerBlame, AComparisonRetiresWithItsBranch) {
    const std::string search = "nop; 1: add $8,%rax; cmp %rdx,(%rax); jnz 1b; ret";
    const Blame left = blame(search, 4, {{rax, 0x9000}}, zero_flag);
    EXPECT_EQ(left.address, 0x9000U);
    EXPECT_FALSE(left.inferred);
    EXPECT_TRUE(blame(search, 1, {{rax, 0x9000}}).inferred);
    EXPECT_EQ(blamed, 2U);
}

TEST_F(TimerBlame, AStringInstructionIsChargedWhileItRuns) {
    EXPECT_EQ(blame("nop; rep stosb; ret", 1, {{rcx, 9}, {rdi, 0x8000}}).address, 0x8000U);
    EXPECT_EQ(blamed, 1U);
    int loads = 0;
    for (std::uint64_t step = 0; step < 20; ++step) {
        const Blame side = blame("nop; rep movsb; ret", 1, {{rcx, 9}, {rdi, 0x8000 + step}, {rsi, 0x7000 + step}});
        EXPECT_EQ(side.address, (side.kind == AccessKind::load ? 0x7000 : 0x8000) + step);
        EXPECT_TRUE(side.inferred);
        loads += side.kind == AccessKind::load ? 1 : 0;
    }
    EXPECT_NEAR(loads, 10, 6);
}

TEST_F(TimerBlame, AnyInstructionsGiveAPlanThatStaysWithinThem) {
    std::mt19937_64 random(1);
    std::size_t with_address = 0;
    for (int trial = 0; trial < 6000; ++trial) {
        Bytes bytes(64);
        std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random() % 4 == 0 ? 0x48 : random()); });
        const FunctionCode code(bytes, 0, trial % 4 != 0);
        for (const Instruction& instruction : code.instructions()) {
            const Blame result =
                BlamePlan(code, instruction.offset).apply({.values = {1, 2, 3, 4, 5, 6, 7, 8}, .flags = random()}, 0);
            ASSERT_TRUE(code.index_at(result.offset));
            with_address += result.address != 0 ? 1 : 0;
        }
    }
    EXPECT_GT(with_address, 1000U);
}

TEST_F(TimerBlame, DecodingWithNoFunctionStartFallsIntoStep) {
    const Bytes bytes = assemble(".rept 20; movabs $0x1122334455667788,%rax; add 0x1234(%rdi,%rcx,8),%rdx; .endr; ret");
    const FunctionCode whole(bytes, 0, true);
    const std::uint64_t ip = whole.instructions()[30].offset;
    for (std::size_t start = 0; start < 18; ++start) {
        const FunctionCode part = FunctionCode::around(ByteSpan(bytes).subspan(start), start, ip, true);
        EXPECT_EQ(BlamePlan(part, ip).apply({}, 0).offset, whole.instructions()[29].offset) << start;
    }
}

} // namespace
} // namespace memsample::test
