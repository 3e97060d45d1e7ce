#pragma once

#include "model/type_records.hpp"
#include "x86/paper_run.hpp"

namespace memsample::x86 {

/// Of the innermost loop around the instruction at `offset`; none if it is in no loop. `start` has the registers as the
/// instruction left them, if they are known. Without them, less is found.
std::optional<LoopShape> find_loop_shape(const FindInstruction& find, std::uint64_t offset, const PaperStart& start);

} // namespace memsample::x86
