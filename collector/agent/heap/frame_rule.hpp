#pragma once

// Reads .eh_frame, as far as finding a caller needs. libgcc's unwinder can take a lock that malloc's caller holds,
// and loading libunwind would change how the program's exceptions are thrown.

#include "support/architecture.hpp"

#include <cstdint>

namespace memsample::agent {

/// How to get from a frame to its caller's.
struct FrameRule {
    enum class Base : std::uint8_t {
        none, ///< the chain ends here
        stack_pointer,
        frame_pointer,
        /// In a realigned frame: the caller's stack pointer is stored below the frame pointer, which points at the
        /// caller's.
        realigned,
        missing, ///< its binary has no entry for it
    };

    Base base = Base::none;
    std::int32_t offset = 0; ///< from the base to the caller's stack pointer, or to where that is stored
    /// How far below that stack pointer the caller's frame pointer is; 0 if it is unchanged.
    std::int32_t saved_below = 0;
    /// Likewise the return address. On Arm it is 0 while that is still in its register.
    std::int32_t return_below = is_x86_64 ? 8 : 0;

    bool operator==(const FrameRule&) const = default;
};

/// `index` is the .eh_frame_hdr of the binary that holds `pc`.
FrameRule find_frame_rule(const std::uint8_t* index, std::uint64_t pc);

} // namespace memsample::agent
