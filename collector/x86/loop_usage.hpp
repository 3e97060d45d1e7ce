#pragma once

// Sparse samples show no strides. This finds them by running an instruction's loop on paper.

#include "model/type_records.hpp"
#include "x86/function_code.hpp"

namespace memsample::x86 {

/// `registers` are as the instruction left them. Without them, only a constant stride is found.
Usage find_usage(const FunctionCode& code, std::size_t index, const Registers* registers);

} // namespace memsample::x86
