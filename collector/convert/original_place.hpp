#pragma once

#include <cstdint>

namespace memsample {

/// Where in the program's own code a thread was, when it was interrupted in the agent's copy of it.
struct OriginalPlace {
    std::uint64_t access_pc = 0; ///< of the last access before, or else of the block
    /// The instruction after that access, if it stood just there, with the program's registers but for r11.
    std::uint64_t next_pc = 0;
};

} // namespace memsample
