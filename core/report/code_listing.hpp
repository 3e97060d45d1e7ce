#pragma once

// A session stores no code. Whoever can read binaries lends the assembly view a function that does.

#include "model/records.hpp"
#include "support/job.hpp"

#include <vector>

namespace memsample {

struct ListedInstruction {
    std::uint64_t offset = 0;  ///< in the file
    std::uint64_t address = 0; ///< at link time, as jumps name it
    std::string text;
    std::string file; ///< of the line that it is charged to; empty if unknown
    std::uint32_t line = 0;
};

struct CodeListing {
    std::vector<ListedInstruction> instructions; ///< in order
    std::vector<std::string> notes;              ///< why any are missing
};

/// Lists the functions that hold `offsets`, which are in order. Any thread may call it.
using CodeLister = std::function<CodeListing(const Module&, const std::vector<std::uint64_t>& offsets, const Job&)>;

} // namespace memsample
