#pragma once

// How long a round of a loop would take if L1 held all its data, and every branch were foreseen.

#include "x86/paper_run.hpp"

namespace memsample::x86 {

/// By the longest chain of results that passes from each round to the next.
double chained_cycles(const CodePath& round, const PaperRun& run);
/// By how many instructions, loads, stores and divisions a core gets through.
double issue_cycles(const CodePath& round);

} // namespace memsample::x86
