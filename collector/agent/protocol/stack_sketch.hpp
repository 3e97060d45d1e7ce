#pragma once

// The agent unwinds only by .eh_frame. When it comes to a binary's code that has no rule there, it ends the call chain
// with a *sketch* of the stack from that frame on: the words that could be return addresses or saved frame pointers.
// The recorder finishes the chain by .debug_frame, and discards the sketch.

#include <cstdint>

namespace memsample::agent {

/// It takes the place of a return address in a chain.
struct SketchedWord {
    /// The slot of the frame pointer's register.
    static constexpr std::uint64_t frame_pointer = (1 << 14) - 1;
    static constexpr std::uint64_t value_limit = std::uint64_t{1} << 48;

    std::uint64_t value : 48;
    std::uint64_t slot : 14;       ///< in words above the frame's stack pointer
    std::uint64_t is_on_stack : 1; ///< the value is a distance from that stack pointer
    std::uint64_t is_sketch : 1;   ///< no address in a program has this bit
};

} // namespace memsample::agent
