#pragma once

#include "support/bytes.hpp"

namespace memsample {

struct LineRow {
    std::uint64_t address = 0;
    std::uint32_t file = 0; ///< an index into its unit's files
    std::uint32_t line = 0;
};

/// The lines of one unbroken stretch of code. The linker keeps, drops or folds such a stretch as a whole.
struct LineSequence {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::vector<LineRow> rows; ///< in order of address, and never empty

    /// The last row that starts at or before `place`, which must lie in the sequence.
    const LineRow& row_at(std::uint64_t place) const;
};

/// Runs the line program at the start of `program`, of DWARF 2 to 5. After damage, it returns the sequences before it.
///
/// libdw sorts all of a unit's rows into one list, in which those of dropped code can't be told from the others.
std::vector<LineSequence> read_line_sequences(ByteSpan program);

} // namespace memsample
