#pragma once

// Compilers store two neighbouring pointers at once, through a vector register.

#include "x86/instruction.hpp"

namespace memsample::x86 {

/// One 8-byte part of an operand.
struct Lane {
    enum class Kind : std::uint8_t { none, general_register, vector_register, memory };
    Kind kind = Kind::none;
    std::uint8_t number = 0; ///< of the register
    std::uint8_t index = 0;

    bool operator==(const Lane&) const = default;
};

struct LaneCopy {
    Lane to;
    Lane from; ///< none if what `to` gets is no plain copy
};

/// What an instruction with a vector operand does to the low two lanes of what it writes. All the copies happen at
/// once. `decoded` is the instruction at the start of `bytes`.
std::vector<LaneCopy> lane_copies(ByteSpan bytes, const Instruction& decoded);

} // namespace memsample::x86
