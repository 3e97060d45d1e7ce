#pragma once

#include <Zydis/Zydis.h>

#include "x86/instruction.hpp"

#include <span>

namespace memsample::x86 {

/// The figures are round ones that hold within about a third for the large cores of Intel and AMD since 2017.
Timing timing_of(const ZydisDecodedInstruction& decoded, std::span<const ZydisDecodedOperand> operands);

} // namespace memsample::x86
