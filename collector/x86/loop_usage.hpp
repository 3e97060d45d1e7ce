#pragma once

// Sparse samples show no strides. This finds them by running an instruction's loop on paper.

#include "model/type_records.hpp"
#include "x86/function_code.hpp"
#include "x86/paper_run.hpp"

namespace memsample::x86 {

/// `registers` are as the instruction left them. Without them, only a constant stride is found.
Usage find_usage(const FunctionCode& code, std::size_t index, const Registers* registers);

/// For code whose function is not known. Generated code loads the length of a row anew in each round, so `read_word`,
/// which may be empty, gives it more strides.
Usage find_usage(const FindInstruction& find, std::uint64_t offset, const Registers* registers,
                 const ReadWord& read_word);

/// Only `is_updated`, which is far quicker to find.
Usage find_update(const FunctionCode& code, std::size_t index);

} // namespace memsample::x86
