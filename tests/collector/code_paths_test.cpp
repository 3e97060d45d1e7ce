// What is read from the ways through machine code: the strides of loops, and the frames of functions.

#include "convert/frame_from_code.hpp"
#include "convert/unwind.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "x86/loop_study.hpp"
#include "x86/loop_usage.hpp"

#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <random>

namespace memsample::test {
namespace {

class CodePaths : public testing::Test {
protected:
    void SetUp() override {
#ifndef __x86_64__
        GTEST_SKIP() << "the assembler here is not for x86-64";
#endif
    }

    /// The code, and the offset of its label `here`.
    static std::pair<x86::CodeWindow, std::uint64_t> assembled(const std::string& text) {
        const TempDir folder;
        write_file(folder / "a.s", text + "\n.byte 6; .quad here\n");
        const Result result =
            run({"sh", "-c", "as a.s -o a.o && ld -Ttext=0 -e 0 --oformat binary a.o"}, {folder.path()});
        EXPECT_EQ(result.err, "");
        const std::string file = read_file(folder / "a.out");
        const ByteSpan bytes = as_bytes(file);
        return {{{bytes.begin(), bytes.end() - 8}, 0}, ByteReader(bytes.last(8)).u64("label")};
    }

    Usage usage_in(const std::string& text, const std::map<x86::Register, std::uint64_t>& values = {}) const {
        auto [window, here] = assembled(text);
        x86::Registers registers;
        for (const auto& [number, value] : values) {
            registers.values.at(number) = value;
        }
        return x86::find_usage(window.finder(), here, values.empty() ? nullptr : &registers,
                               [&](std::uint64_t address) {
                                   return memory.contains(address) ? std::optional(memory.at(address)) : std::nullopt;
                               });
    }

    static LoopShape shape_in(const std::string& text, const std::map<x86::Register, std::uint64_t>& values = {}) {
        auto [window, here] = assembled(text);
        x86::Registers registers;
        for (const auto& [number, value] : values) {
            registers.values.at(number) = value;
        }
        return x86::find_loop_shape(window.finder(), here, {values.empty() ? nullptr : &registers})
            .value_or(LoopShape{});
    }

    /// The callers of code that is interrupted at `here`, with `stack` at 0x1000. Frame pointers lead to 0x900.
    static std::vector<std::uint64_t> callers_at(const std::string& text, const std::vector<std::uint64_t>& stack,
                                                 std::uint64_t frame_pointer) {
        auto [window, here] = assembled(text);
        const auto rule = unwind_rule_from_code(window.finder(), here);
        Bytes stack_bytes;
        for (const std::uint64_t word : stack) {
            append_value(stack_bytes, word);
        }
        Bytes chain;
        append_value(chain, std::array<std::uint64_t, 3>{PERF_CONTEXT_USER, here, 0x901});
        SampleRecord sample;
        sample.stack = stack_bytes;
        sample.call_chain = chain;
        x86::Registers registers{.ip = here, .known = UINT16_MAX};
        registers.values[x86::rsp] = 0x1000;
        registers.values[x86::rbp] = frame_pointer;
        return unwind_by_frame_pointers(sample, registers, [&](std::uint64_t) { return rule ? &*rule : nullptr; });
    }

    static constexpr std::uint64_t pointer = 0x7f00'0000'0000;
    std::map<std::uint64_t, std::uint64_t> memory;
};

TEST_F(CodePaths, ALoopsShapeTellsHowFastItCouldRun) {
    const LoopShape triad = shape_in(
        "here: movupd (%rsi,%rax),%xmm0; addpd (%rdx,%rax),%xmm0; movupd %xmm0,(%rdi,%rax); "
        "add $16,%rax; cmp %rax,%rcx; jne here",
        {{x86::rsi, pointer}, {x86::rdx, 2 * pointer}, {x86::rdi, 3 * pointer}, {x86::rax, 16}, {x86::rcx, 16'016}});
    EXPECT_EQ(std::tuple(triad.instructions, triad.accesses, triad.branches), std::tuple(6, 3, 1));
    EXPECT_EQ(std::tuple(triad.chained_cycles, triad.issue_cycles), std::tuple(100, 150));
    EXPECT_EQ(std::tuple(triad.streamed_bytes, triad.written_bytes, triad.advance), std::tuple(48, 16, 16));
    EXPECT_EQ(std::tuple(triad.rounds, triad.lines_at_one_place), std::tuple(1000, 3));
    EXPECT_EQ(shape_in("0: mulsd (%rdi),%xmm0; addsd %xmm1,%xmm0; add $8,%rdi; dec %rcx; here: jnz 0b").chained_cycles,
              700U);
    EXPECT_EQ(shape_in("here: pxor %xmm0,%xmm0; addsd (%rdi),%xmm0; add $8,%rdi; jmp here").chained_cycles, 100U);
    EXPECT_EQ(shape_in("here: mov (%rax),%rax; test %rax,%rax; jnz here").chained_cycles, 500U);
    EXPECT_EQ(shape_in("here: add (%rdi),%rax; ret").instructions, 0U);
}

TEST_F(CodePaths, ALoopThatOnlyWaitsIsKnown) {
    EXPECT_TRUE(shape_in("here: pause; inc %rax; cmp (%rdi),%edx; je here").spins);
    EXPECT_TRUE(shape_in("here: mov (%rdi),%eax; test %eax,%eax; jz here").spins);
    EXPECT_TRUE(shape_in("0: mov $1,%eax; here: xchg %eax,(%rdi); test %eax,%eax; jnz 0b").spins);
    EXPECT_FALSE(shape_in("here: mov (%rax),%rax; test %rax,%rax; jnz here").spins);
    EXPECT_FALSE(shape_in("here: cmp (%rdi),%eax; lea 4(%rdi),%rdi; jne here").spins);
}

TEST_F(CodePaths, AnUnrolledLoopStepsByItsElement) {
    const Usage unrolled = usage_in("0: add (%rdi),%rax; here: add 96(%rdi),%rax; add 192(%rdi),%rax; add $288,%rdi; "
                                    "dec %rcx; jnz 0b");
    EXPECT_EQ(unrolled, (Usage{.stride = 96, .used_bytes = 8}));
    const Usage vectorised = usage_in("here: addps (%rdi),%xmm0; addps -16(%rdi),%xmm1; sub $32,%rdi; jnz here");
    EXPECT_EQ(vectorised, (Usage{.stride = -16, .used_bytes = 16}));
    const Usage members = usage_in("here: add (%rdi),%rax; add 300(%rdi),%rax; add $1000,%rdi; jnz here");
    EXPECT_EQ(members, (Usage{.stride = 1000, .used_bytes = 16}));
}

TEST_F(CodePaths, BlocksThatLieOutsideTheirLoopCount) {
    const Usage usage = usage_in("0: add $512,%rdi; je 3f; cmpb $0,(%rdi); jne 2f; 1: cmpb $0,256(%rdi); je 0b; "
                                 "here: addsd 264(%rdi),%xmm0; jmp 0b; 2: addsd 8(%rdi),%xmm0; jmp 1b; 3: ret");
    EXPECT_EQ(usage, (Usage{.stride = 256, .used_bytes = 9}));
    EXPECT_EQ(usage_in("0: add $256,%rdi; here: cmpb $0,248(%rdi); je 0b; addsd 240(%rdi),%xmm0; jmp 0b"), usage);
}

TEST_F(CodePaths, TheInnerLoopCountsEvenIfTheWayAroundTheOuterIsShorter) {
    EXPECT_EQ(usage_in("0: mov %rsi,%rdi; here: cmp (%rdi),%rax; je 1f; .rept 20; inc %rbx; .endr; add $8,%rdi; "
                       "jnz here; 1: add $4096,%rsi; jmp 0b")
                  .stride,
              8);
}

TEST_F(CodePaths, APointerThatMovesOnlyAtTimesHasAStride) {
    EXPECT_EQ(usage_in("here: cmp (%rdi),%rax; jl 1f; add $8,%rdi; 1: dec %rcx; jnz here").stride, 8);
}

TEST_F(CodePaths, ReloadedBasesAndCountersOnTheStackAreFollowed) {
    EXPECT_EQ(usage_in("0: mov -8(%rbp),%rax; mov (%rax),%rax; movslq -12(%rbp),%rdx; shl $9,%rdx; add %rdx,%rax; "
                       "here: mov (%rax),%rax; addl $1,-12(%rbp); jnz 0b"),
              (Usage{.stride = 512, .used_bytes = 8}));
}

TEST_F(CodePaths, AValueThatIsParkedInAVectorRegisterIsFollowed) {
    const Usage stride{.stride = 800, .used_bytes = 8};
    EXPECT_EQ(usage_in("0: vmovq %xmm0,%rax; here: mov (%rax,%rdi,8),%rax; add $100,%rdi; jnz 0b"), stride);
    EXPECT_EQ(usage_in("0: movq %xmm3,%rax; add $800,%rax; movq %rax,%xmm3; here: mov (%rax),%rax; jnz 0b"), stride);
    EXPECT_EQ(usage_in("0: paddq %xmm1,%xmm0; movq %xmm0,%rax; here: mov (%rax,%rdi,8),%rax; inc %rdi; jnz 0b").stride,
              0);
}

TEST_F(CodePaths, ARowsLengthInMemoryMustLeadOnFromTheSample) {
    const std::string code = "0: mov (%rbx),%rax; sar $32,%rax; imul %ecx,%eax; here: addsd (%rdi,%rax,8),%xmm0; "
                             "inc %ecx; jnz 0b";
    const std::map<x86::Register, std::uint64_t> values{
        {x86::rbx, pointer}, {x86::rdi, 2 * pointer}, {x86::rcx, 7}, {x86::rax, 7 * 300}};
    EXPECT_EQ(usage_in(code, values).stride, 0);
    memory[pointer] = std::uint64_t{300} << 32;
    EXPECT_EQ(usage_in(code, values).stride, 2400);
    memory[pointer] = std::uint64_t{301} << 32;
    EXPECT_EQ(usage_in(code, values).stride, 0);
}

TEST_F(CodePaths, OnlyALoadThatDependsOnItselfFollowsLinks) {
    for (const char* const code :
         {"here: mov (%rax),%rax; test %rax,%rax; jnz here",
          "here: add 16(%r12,%rsi,8),%rax; mov 12(%r12,%rsi,8),%esi; test %esi,%esi; jnz here",
          "0: mov -8(%rbp),%rax; here: mov (%rax),%rax; mov %rax,-8(%rbp); jnz 0b",
          "here: mov (%rdi,%rax,8),%rax; cmp %rax,%rsi; jne here",
          "here: cmp (%rax),%rdi; lea 8(%rax),%rdx; lea 16(%rax),%rax; cmovl %rdx,%rax; mov (%rax),%rax; jne here"}) {
        EXPECT_TRUE(usage_in(code).follows_links) << code;
    }
    for (const char* const code :
         {"0: mov (%rsi),%rax; here: mov (%rdi,%rax,8),%rax; add $8,%rsi; jnz 0b",
          "0: mov (%rsi),%rax; mov (%rax),%rax; here: mov (%rax),%rax; add $8,%rsi; jnz 0b",
          "0: xor %eax,%eax; add %rcx,%rax; here: mov (%rax),%rax; imul %rcx,%rcx; jnz 0b",
          "here: mov (%rdi,%rax,8),%rdx; cmp %rdx,%rsi; je 1f; mov 8(%rdi,%rax,8),%rax; jmp here; 1: ret",
          "here: mov (%rax),%rax; ret"}) {
        EXPECT_FALSE(usage_in(code).follows_links) << code;
    }
}

TEST_F(CodePaths, RowsFromATableAreToldFromAGatherAndFromObjects) {
    const std::string start = "0: mov (%rsi),%eax; add $4,%rsi; here: ";
    const std::string indexed = start + "add 16(%rdi,%rax,8),%ebx; jnz 0b";
    EXPECT_TRUE(usage_in(indexed, {{x86::rsi, pointer}, {x86::rdi, 400}}).crosses_rows);
    EXPECT_EQ(usage_in(indexed, {{x86::rsi, pointer}, {x86::rdi, 2 * pointer}}), Usage{});
    EXPECT_EQ(usage_in(indexed, {{x86::rsi, pointer}, {x86::rdi, 0}}), Usage{});
}

TEST_F(CodePaths, AHashHasNoStride) {
    EXPECT_EQ(usage_in("0: imul $7919,%rcx,%rax; and $0xfffff,%eax; here: add (%rdi,%rax,8),%rbx; inc %rcx; jnz 0b",
                       {{x86::rdi, pointer}}),
              Usage{});
}

TEST_F(CodePaths, TheCallerIsFoundWhereTheFramePointerIsStillTheCallers) {
    using Callers = std::vector<std::uint64_t>;
    const Callers both{0x800, 0x900};
    EXPECT_EQ(callers_at("here: dec %rcx; jnz here; ret", {0x801}, 0x2000), both);
    EXPECT_EQ(callers_at("here: push %rbp; mov %rsp,%rbp; call here", {0x801}, 0x2000), both);
    EXPECT_EQ(callers_at("push %rbp; here: mov %rsp,%rbp; call here", {0x2000, 0x801}, 0x2000), both);
    EXPECT_EQ(callers_at("sub $16,%rsp; here: mov %rbp,8(%rsp); lea 8(%rsp),%rbp", {0, 0, 0x801}, 0x2000), both);
    EXPECT_EQ(callers_at("mov 8(%rsp),%rbp; here: add $16,%rsp; ret", {0, 0x2000, 0x801}, 0x2000), both);
    // With a frame of its own, the kernel's chain starts with the caller.
    EXPECT_EQ(callers_at("here: mov 8(%rsp),%rbp; add $16,%rsp; ret", {0, 0x2000, 0x901}, 0x1008), Callers{0x900});
    EXPECT_EQ(callers_at("here: leave; ret", {0, 0x2000, 0x901}, 0x1008), Callers{0x900});
    EXPECT_EQ(callers_at("here: call here; ret", {0x555, 0x2000, 0x901}, 0x1008), Callers{0x900});
}

TEST(CodeAroundASample, DataInFrontOfAFunctionIsPassedOver) {
    constexpr std::uint8_t invalid = 0x06;
    constexpr std::uint8_t nop = 0x90;
    Bytes bytes(140, invalid);
    bytes.resize(200, nop);
    const auto code = x86::FunctionCode::around(bytes, 1000, 1192, true);
    EXPECT_TRUE(code.index_at(1191).has_value());
}

TEST_F(CodePaths, RandomBytesDoNoHarm) {
    std::mt19937_64 random(1);
    const x86::Registers registers;
    for (int trial = 0; trial < 300; ++trial) {
        Bytes bytes(64);
        std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
        // A jump back to the start makes more of them loops.
        append_value(bytes, std::array<std::uint8_t, 2>{0xeb, 0xbe});
        x86::CodeWindow window(bytes, 0);
        for (std::uint64_t offset = 0; offset < bytes.size(); ++offset) {
            const Usage usage = x86::find_usage(window.finder(), offset, &registers, {});
            ASSERT_LE(usage.used_bytes, static_cast<std::uint64_t>(std::abs(usage.stride)));
            const auto rule = unwind_rule_from_code(window.finder(), offset);
            ASSERT_TRUE(!rule || rule->frame.base == x86::rsp || rule->frame.base == x86::rbp);
        }
    }
}

} // namespace
} // namespace memsample::test
