#pragma once

#include "x86/instruction.hpp"

#include <functional>

namespace memsample::x86 {

/// A word of a function's frame, relative to rsp or rbp.
struct FrameSlot {
    std::uint8_t base = rsp;
    std::int64_t displacement = 0;

    bool operator==(const FrameSlot&) const = default;
};

/// Slots that the code from `offset` on loads before it writes them, as far as its next instructions show. Unlike the
/// rest of the frame, they can't hold a value that the function is done with. `read` gives at least an instruction's
/// bytes.
std::vector<FrameSlot> find_live_slots(const std::function<Bytes(std::uint64_t offset)>& read, std::uint64_t offset);

} // namespace memsample::x86
