#pragma once

// What /proc can do with a running process's page tables, beyond counting them.

#include "os/proc.hpp"

#include <boost/dynamic_bitset.hpp>

namespace memsample {

/// A bit for each page of a file or of shared memory.
using PageSet = boost::dynamic_bitset<>;

/// Marks all its pages as untouched. Returns the errno of a failure, or 0.
int mark_untouched(const SystemRoot& root, std::uint32_t pid);

/// Which pages of a shared mapping the process has mapped in. None if that can't be read, or the mapping is vast.
std::optional<PageSet> read_mapped_in(const SystemRoot& root, std::uint32_t pid, const MappedPages& mapping);

/// Of shared memory, whether or not any process has it mapped in; 0 for a file on a disk, and for all but root.
std::uint64_t read_shared_memory_bytes(const SystemRoot& root, std::uint32_t pid, const MappedPages& mapping);

} // namespace memsample
