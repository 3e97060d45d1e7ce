#pragma once

#include "elf/code_layout.hpp"
#include "x86/registers.hpp"

#include <functional>

namespace memsample {

inline constexpr std::size_t max_call_depth = 127;

/// The rule for an instruction's address; null if there is none. It lasts until the next call.
using FindUnwindRule = std::function<const UnwindRule*(std::uint64_t address)>;

/// An address within each calling instruction, innermost first.
///
/// It unwinds the sample's copy of the stack by call-frame information, or by the frame pointer where
/// code has none. Where the copy ends, the chain that the kernel took from frame pointers carries on.
std::vector<std::uint64_t> unwind(const SampleRecord& sample, const x86::Registers& registers,
                                  const FindUnwindRule& find_rule);

/// The chain that the kernel took from frame pointers. That skips the caller of a function that has no frame, or none
/// yet, so even a short copy of the stack is used to put that one back.
std::vector<std::uint64_t> unwind_by_frame_pointers(const SampleRecord& sample, const x86::Registers& registers,
                                                    const FindUnwindRule& find_rule);

struct NativeFrame {
    std::uint64_t address = 0;                ///< of the sample's instruction, or within the calling one
    std::array<std::uint64_t, 6> preserved{}; ///< rbp, and the others that a call leaves as they are; 0 where unknown
    std::uint64_t stack_pointer = 0;
    ByteSpan stack; ///< what the copy has from there on
};

/// The sampled frame and its callers, up to the first that has no rule or whose caller lies beyond the stack's copy.
std::vector<NativeFrame> unwind_by_rules(const SampleRecord& sample, const x86::Registers& registers,
                                         const FindUnwindRule& find_rule);

} // namespace memsample
