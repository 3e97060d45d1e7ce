// Addresses that a load has destroyed, worked out from the code before it, the stack copy and the caller.

#include "support/assembler.hpp"
#include "x86/blame.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>

#ifdef __x86_64__

namespace memsample::test {
namespace {

using namespace x86;

/// Functions lie at multiples of this, and are padded with traps.
constexpr std::size_t function_room = 1024;

/// Blames the samples of such functions, as the recorder does those of a binary.
class SpacedFunctions {
public:
    explicit SpacedFunctions(Bytes bytes) : bytes_(std::move(bytes)) {}

    std::shared_ptr<const FunctionCode> at(std::uint64_t offset) const {
        const std::uint64_t start = offset / function_room * function_room;
        if (start >= bytes_.size()) {
            return nullptr;
        }
        ByteSpan code = ByteSpan(bytes_).subspan(start, std::min(function_room, bytes_.size() - start));
        while (!code.empty() && code.back() == 0xcc) {
            code = code.first(code.size() - 1);
        }
        return std::make_shared<FunctionCode>(code, start, true);
    }

    /// The sample is just after the function's last `mov (%rax),%rax`.
    Blame blame(std::uint64_t function, Snapshot snapshot, const AskLate& ask_late = {}) const {
        const FindCallee find_callee = [&](std::uint64_t offset) { return at(offset); };
        snapshot.find_argument = [&](const ArgumentQuery& query) {
            const auto caller = at(query.return_offset);
            return caller ? std::make_shared<Recipe>(recipe_of_argument(*caller, query, find_callee)) : nullptr;
        };
        const auto code = at(function);
        std::uint64_t interrupted = 0;
        for (const Instruction& instruction : code->instructions()) {
            const bool is_the_load = instruction.memory == MemoryOperand{.base = rax} &&
                                     instruction.access == AccessKind::load && instruction.writes == set_of(rax);
            interrupted = is_the_load ? instruction.end() : interrupted;
        }
        return BlamePlan(*code, interrupted, find_callee).apply(snapshot, ask_late);
    }

private:
    Bytes bytes_;
};

class Recovery : public testing::Test {
protected:
    static constexpr std::uint64_t stack_top = 0x7ff0'0000'0000;
    static constexpr std::uint64_t array = 0x5500'0000'0000;

    Recovery() {
        registers.values[rsp] = registers.values[rbp] = stack_top;
        registers.values[rdx] = 0x40;
    }

    /// `text` follows a frame pointer's prologue, and `other` is a second function. Memory that is read late holds
    /// `array`.
    Blame blame(const std::string& text, const std::string& other = "ret") {
        const SpacedFunctions functions(assemble(fmt::format(
            "own: push %rbp; mov %rsp,%rbp; {}; leave; ret; .org {},0xcc; other: {}", text, function_room, other)));
        late_reads.clear();
        const ByteSpan copy(reinterpret_cast<const std::uint8_t*>(stack.data()), stack.size() * 8);
        return functions.blame(0, {registers, 0, copy}, [&](const LateQuestion& question) {
            const auto address = question.address([&](std::uint64_t place, std::uint16_t /*size*/) {
                late_reads.push_back(place);
                return array;
            });
            return LateAnswer{address.value_or(0)};
        });
    }

    void expect_observed(const Blame& result) const {
        EXPECT_EQ(result.address, array + 0x40);
        EXPECT_FALSE(result.inferred);
        EXPECT_TRUE(late_reads.empty());
    }

    void expect_read_late(const Blame& result, std::uint64_t place) const {
        EXPECT_EQ(result.address, array + 0x40);
        EXPECT_TRUE(result.inferred);
        EXPECT_EQ(late_reads, std::vector{place});
    }

    Registers registers;
    std::vector<std::uint64_t> stack;
    std::vector<std::uint64_t> late_reads;
    const std::string gather = "mov -8(%rbp),%rax; add %rdx,%rax; mov (%rax),%rax";
};

TEST_F(Recovery, ASlotIsReadFromTheCopyOrElseLate) {
    registers.values[rbp] = stack_top + 16;
    stack = {0, array};
    expect_observed(blame("sub $16,%rsp; " + gather));
    stack = {0};
    expect_read_late(blame("sub $16,%rsp; " + gather), stack_top + 8);
}

TEST_F(Recovery, ASlotThatWasOverwrittenSinceIsNotUsed) {
    registers.values[rbp] = stack_top + 16;
    stack = {0, array};
    for (const char* store : {"movb $0,-1(%rbp)", "mov %rcx,8(%rsp)", "lea -8(%rbp),%rcx; mov %rdi,(%rcx)",
                              "lea -16(%rbp),%rcx; mov %rdi,(%rcx,%rsi,8)", "lea -16(%rbp),%rdi; rep stosb"}) {
        const Blame result =
            blame(fmt::format("sub $16,%rsp; mov -8(%rbp),%rax; {}; add %rdx,%rax; mov (%rax),%rax", store));
        EXPECT_EQ(result.address + result.anchor, 0U) << store;
    }
}

TEST_F(Recovery, ALeafsSlotIsKnownByTheRegisterThatFilledIt) {
    registers.values[rdi] = array;
    const std::string loop = "mov %rdi,-8(%rbp); 1: " + gather + "; ";
    expect_observed(blame(loop + "mov %rax,(%rsi); dec %ecx; jnz 1b; xor %edi,%edi"));
    expect_read_late(blame(loop + "inc %rdi; dec %ecx; jnz 1b"), stack_top - 8);
    EXPECT_EQ(blame(loop + "addq $8,-8(%rbp); dec %ecx; jnz 1b").address, 0U);
}

TEST_F(Recovery, AJumpIntoTheMiddleBringsAnotherValue) {
    registers.values[rdi] = 0x1234'5000;
    expect_read_late(blame("test %ecx,%ecx; jz 1f; mov %rdi,-8(%rbp); 1: " + gather), stack_top - 8);
    // A table of jumps could lead anywhere.
    EXPECT_NE(blame("jz 1f; jmp *%rcx; 1: mov %rdi,-8(%rbp); " + gather).address, 0x1234'5040U);
}

TEST_F(Recovery, AnArgumentIsTakenFromTheCallersFrame) {
    const std::string callee = "mov %rcx,-8(%rbp); xor %ecx,%ecx; " + gather;
    constexpr std::uint64_t after_call = function_room + 17;
    const std::string caller = "push %rbp; mov %rsp,%rbp; sub $16,%rsp; mov -8(%rbp),%rcx; call ";
    stack = {stack_top + 32, after_call, 0, array};
    expect_observed(blame(callee, caller + "own; leave; ret"));
    // Another function was called, and jumped here.
    EXPECT_EQ(blame(callee, caller + "other; leave; ret").address, 0U);
}

TEST_F(Recovery, AnAccessorIsRunToFindItsResult) {
    registers.values[rdi] = 0x6000'0000;
    registers.values[rcx] = 8;
    expect_read_late(blame("call other; mov (%rax),%rax",
                           "push %rbp; mov %rsp,%rbp; mov %rdi,-8(%rbp); mov %rsi,-16(%rbp); mov -8(%rbp),%rax;"
                           "mov 16(%rax),%rax; mov -16(%rbp),%rcx; lea (%rax,%rcx,8),%rax; pop %rbp; ret"),
                     0x6000'0010);
}

TEST_F(Recovery, OfTwoWideTermsOnlyAPointerIsAnAnchor) {
    const std::string text = "rdrand %rax; add %rdx,%rax; mov (%rax),%rax";
    EXPECT_EQ(blame(text).anchor, 0U);
    registers.values[rdx] = array;
    EXPECT_EQ(blame(text).anchor, array + 1);
}

TEST_F(Recovery, ALeafThatFollowsLinksGivesTheNextNode) {
    registers.values[rax] = array;
    const Blame result = blame("1: mov -8(%rbp),%rax; mov (%rax),%rax; mov %rax,-8(%rbp); dec %ecx; jnz 1b");
    EXPECT_EQ(result.address, array);
    EXPECT_TRUE(result.inferred);
}

/// Writes a random caller, a function and an accessor, with loops, branches, spills and stores through pointers.
class RandomFunctions {
public:
    explicit RandomFunctions(std::uint64_t seed) : random_(seed) {}

    /// `LOAD` stands for the access. rbx counts rounds and r12 points to writable memory.
    std::string text(std::size_t number) {
        const auto start = [&](const char* name, std::size_t place) {
            return fmt::format(".org {},0xcc; {}{}: push %rbp; mov %rsp,%rbp; ", (3 * number + place) * function_room,
                               name, number);
        };
        std::string text = start("caller", 0) + "sub $48,%rsp; " + statements(8);
        text += fmt::format("call function{}; leave; ret\n", number);
        const bool is_leaf = below(2) == 0;
        callee_ = is_leaf ? "" : fmt::format("accessor{}", number);
        text += start("function", 1) + (is_leaf ? "" : "sub $48,%rsp; ");
        text += "mov %rdi,-8(%rbp); mov %rdx,-16(%rbp); mov %rcx,-24(%rbp); " + statements(2);
        text += "2: " + statements(3);
        text += "mov " + slot() + ",%rax; ";
        text += statements(4) + "LOAD; ";
        text += statements(2) + "dec %ebx; jnz 2b; leave; ret\n";
        callee_.clear();
        text += start("accessor", 2) + "mov %r12,-56(%rbp); ";
        return text + statements(6) + "mov -56(%rbp),%r12; pop %rbp; ret\n";
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }
    std::string slot() { return fmt::format("-{}(%rbp)", 8 * (1 + below(5))); }

    std::string statements(std::size_t most) {
        std::string text;
        for (std::size_t count = below(most + 1); count > 0; --count) {
            text += below(10) == 0 ? "test $4,%sil; jz 1f; " + statement() + "1: " : statement();
        }
        return text;
    }

    std::string statement() {
        constexpr std::array names{"ax", "ax", "dx", "cx", "si", "di"};
        // {0} and {1} are registers, {2} is a slot, {3} a small number and {4} an operation.
        constexpr std::array forms{"mov %r{0},{2}",
                                   "mov %e{0},{2}",
                                   "mov %{0},1{2}",
                                   "mov {2},%r{0}",
                                   "mov {2},%r{0}",
                                   "mov {2},%e{0}",
                                   "mov 4{2},%e{0}",
                                   "movslq {2},%r{0}",
                                   "movzbl {2},%e{0}",
                                   "movsbl {2},%e{0}",
                                   "mov {2},%{0}",
                                   "mov %r{0},%r{1}",
                                   "mov %e{0},%e{1}",
                                   "movslq %e{0},%r{1}",
                                   "cltq",
                                   "mov $-{3},%e{0}",
                                   "movq $-{3},{2}",
                                   "{4} %r{0},%r{1}",
                                   "{4} %e{0},%e{1}",
                                   "{4} {2},%r{0}",
                                   "{4} $-{3},%e{0}",
                                   "add ${3},%r{0}",
                                   "sub %r{0},{2}",
                                   "shl ${3},%r{0}",
                                   "shr ${3},%e{0}",
                                   "sar ${3},%e{0}",
                                   "sar %cl,%r{0}",
                                   "imul ${3},{2},%r{0}",
                                   "lea {3}(%r{0},%r{1},8),%r{1}",
                                   "lea -{3}(%r{0}),%e{1}",
                                   "xchg %r{0},{2}",
                                   "neg %r{0}",
                                   "test $2,%dil; cmovz %r{0},%r{1}",
                                   "push %r{0}; pop %r{1}",
                                   "push {2}; pop %r{0}",
                                   "mov %r{0},(%r12)",
                                   "mov (%r12),%r{0}",
                                   "lea {2},%r12",
                                   "movups %xmm0,-8{2}"};
        constexpr std::array operations{"add", "add", "sub", "and", "or", "xor", "imul"};
        if (!callee_.empty() && below(8) == 0) {
            return "call " + callee_ + "; ";
        }
        const char* const form = forms.at(below(forms.size()));
        const char* const first = names.at(below(names.size()));
        const char* const second = names.at(below(names.size()));
        const std::string place = slot();
        const std::size_t number = 1 + below(31);
        return fmt::format(fmt::runtime(form), first, second, place, number, operations.at(below(operations.size()))) +
               "; ";
    }

    std::mt19937_64 random_;
    std::string callee_;
};

/// What the processor had at a random program's access, in its last round.
struct Capture {
    std::array<std::uint64_t, r8> registers{};
    std::uint64_t address = 0;
    std::array<std::uint8_t, 256> stack{};
};

/// Follows the programs. It takes a program, a Capture and four arguments, and returns from the middle of the program.
constexpr std::string_view capture_harness = R"(
    .macro LOAD
        mov %rax,64(%r15); mov $77,%eax; cmp $1,%ebx; je capture
    .endm
    harness: push %rbx; push %rbp; push %r12; push %r14; push %r15; mov %rsp,%r14
        mov %rdi,%rax; mov %rsi,%r15; mov %r8,%rdi; mov %r9,%rsi; mov $3,%ebx; lea 72(%r15),%r12
        sub $256,%rsp; call *%rax
    capture: mov %rax,(%r15); mov %rdx,8(%r15); mov %rcx,16(%r15); mov %rbx,24(%r15); mov %rsi,32(%r15)
        mov %rdi,40(%r15); mov %rbp,48(%r15); mov %rsp,56(%r15)
        mov %rsp,%rsi; lea 72(%r15),%rdi; mov $256,%ecx; rep movsb
        mov %r14,%rsp; pop %r15; pop %r14; pop %r12; pop %rbp; pop %rbx; ret
)";

TEST(RecoveryOfRandomCode, AgreesWithTheProcessor) {
    constexpr std::size_t programs = 2500;
    std::string text;
    for (std::size_t number = 0; number < programs; ++number) {
        text += RandomFunctions(number).text(number);
    }
    const SpacedFunctions functions(assemble(".macro LOAD; mov (%rax),%rax; .endm\n" + text));
    const std::size_t harness_start = capture_harness.find("harness:");
    const Bytes code = assemble(fmt::format("{}{}.org {}; {}", capture_harness.substr(0, harness_start), text,
                                            3 * programs * function_room, capture_harness.substr(harness_start)));
    auto* const memory = static_cast<std::uint8_t*>(
        ::mmap(nullptr, code.size(), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_NE(memory, MAP_FAILED);
    std::memcpy(memory, code.data(), code.size());
    using Harness = void (*)(const void*, Capture*, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t);
    const auto harness = reinterpret_cast<Harness>(memory + 3 * programs * function_room);

    std::mt19937_64 random(1);
    std::size_t recovered = 0;
    for (std::size_t number = 0; number < programs; ++number) {
        Capture capture;
        harness(memory + 3 * number * function_room, &capture, random(), random(), random(), random());
        Registers registers;
        std::ranges::copy(capture.registers, registers.values.begin());
        const ByteSpan stack = ByteSpan(capture.stack).first(number % 4 == 0 ? random() % 256 : 256);
        const Blame blame = functions.blame((3 * number + 1) * function_room,
                                            {registers, reinterpret_cast<std::uint64_t>(memory), stack});
        if (blame.address != 0 && !blame.inferred) {
            ++recovered;
            ASSERT_EQ(blame.address, capture.address) << RandomFunctions(number).text(number);
        }
    }
    ::munmap(memory, code.size());
    EXPECT_GT(recovered, programs / 3);
}

} // namespace
} // namespace memsample::test

#endif
