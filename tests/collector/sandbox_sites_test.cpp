#include "tracing/sandbox_sites.hpp"

#include "protocol/inline_calls.hpp"

#include <gtest/gtest.h>

namespace memsample {
namespace {

/// Puts the instructions between two functions that only return, so that they start at offset 32.
std::vector<SandboxSite> sites_among(const Bytes& instructions) {
    Bytes code(32, 0xc3);
    code.insert(code.end(), instructions.begin(), instructions.end());
    code.insert(code.end(), 32, 0xc3);
    return find_sandbox_sites(code);
}

using FoundSites = std::vector<SandboxSite>;

TEST(SandboxSites, AreCertainWhereTheNumberIsThatOfSeccomp) {
    // mov eax, 317; syscall
    EXPECT_EQ(sites_among({0xb8, 0x3d, 1, 0, 0, 0x0f, 0x05}), (FoundSites{{37, true}}));
    // mov r8d, 157; mov edi, 22; mov eax, r8d; syscall
    EXPECT_EQ(sites_among({0x41, 0xb8, 157, 0, 0, 0, 0xbf, 22, 0, 0, 0, 0x44, 0x89, 0xc0, 0x0f, 0x05}),
              (FoundSites{{46, true}}));
}

TEST(SandboxSites, ArePossibleWhereTheNumberIsAnArgument) {
    // The function before this one has its own rdi: mov edi, 1; ret; mov rax, rdi; syscall
    EXPECT_EQ(sites_among({0xbf, 1, 0, 0, 0, 0xc3, 0x48, 0x89, 0xf8, 0x0f, 0x05}), (FoundSites{{41, false}}));
}

TEST(SandboxSites, TellAnExecFromTheOthers) {
    // mov eax, 59; syscall
    EXPECT_EQ(sites_among({0xb8, 59, 0, 0, 0, 0x0f, 0x05}), (FoundSites{{37, true, SandboxSite::Call::execve}}));
}

TEST(SandboxSites, OnArmNeedBothASystemCallAndItsNumber) {
    // mov x8, #277; mov w0, #167; mov x8, #98; svc #0
    const Bytes code{0xa8, 0x22, 0x80, 0xd2, 0xe0, 0x14, 0x80, 0x52, 0x48, 0x0c, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};
    EXPECT_TRUE(agent::arm_code_may_restrict_calls(code));
    EXPECT_TRUE(agent::arm_code_may_restrict_calls(ByteSpan(code).subspan(4)));
    EXPECT_FALSE(agent::arm_code_may_restrict_calls(ByteSpan(code).subspan(8)));
    EXPECT_FALSE(agent::arm_code_may_restrict_calls(ByteSpan(code).first(12)));
}

TEST(SandboxSites, LeaveOutOtherCallsAndBytesWithinAnInstruction) {
    // mov eax, 202; syscall
    EXPECT_EQ(sites_among({0xb8, 202, 0, 0, 0, 0x0f, 0x05}), FoundSites());
    // mov eax, 157; mov edi, 15; syscall
    EXPECT_EQ(sites_among({0xb8, 157, 0, 0, 0, 0xbf, 15, 0, 0, 0, 0x0f, 0x05}), FoundSites());
    // mov ecx, 0x12050f34
    EXPECT_EQ(sites_among({0xb9, 0x34, 0x0f, 0x05, 0x12}), FoundSites());
}

} // namespace
} // namespace memsample
