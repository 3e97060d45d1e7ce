#pragma once

// A binary's thread-local variables, which have offsets in place of addresses.

#include "elf/symbol_table.hpp"

namespace memsample {

/// Sorted by their offset within the binary's thread-local data. Null files are skipped.
ExtentIndex<Symbol> read_thread_symbols(std::initializer_list<const ElfFile*> files);

struct ThreadSegment {
    std::uint64_t size = 0;
    /// How far below the thread pointer it starts. Only a program's is fixed at link time; a library's is 0.
    std::uint64_t distance = 0;
};

/// None if the binary has no thread-local data.
std::optional<ThreadSegment> thread_segment_of(const ElfFile& file);

} // namespace memsample
