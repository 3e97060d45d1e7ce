#pragma once

// What /proc tells of a running process.

#include "os/system_root.hpp"
#include "perf/records.hpp"

namespace memsample {

/// Its mappings, as the records that would have announced them; none if it has gone.
std::vector<MmapRecord> read_mappings(const SystemRoot& root, std::uint32_t pid);

struct MappedPages {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t resident_bytes = 0;
    std::uint64_t huge_bytes = 0;
    std::uint64_t referenced_bytes = 0; ///< touched since they were last marked as untouched
    bool is_code_of_file = false;
    bool is_from_reserved_pool = false; ///< For those huge pages, the kernel tells nothing of touches.
    /// The device and inode of a file or of shared memory, if all who map it see the same pages.
    std::optional<std::pair<std::string, std::uint64_t>> shared;
    std::uint64_t offset = 0;
};
/// In address order. The kernel walks the page tables for this.
std::vector<MappedPages> read_mapped_pages(const SystemRoot& root, std::uint32_t pid);

/// In huge pages of any kind; 0 if the process has gone.
std::uint64_t read_huge_page_bytes(const SystemRoot& root, std::uint32_t pid);

/// How many transparent huge pages the whole machine has given at page faults.
std::uint64_t read_huge_page_faults(const SystemRoot& root);

/// Without shared memory, of which the agent has much; 0 if the process has gone.
std::uint64_t read_private_resident_bytes(const SystemRoot& root, std::uint32_t pid);

struct CpuTimes {
    std::uint64_t user = 0;
    std::uint64_t system = 0;
};

/// Nanoseconds used so far by the process and its descendants, dead or alive.
CpuTimes read_cpu_times(const SystemRoot& root, std::uint32_t pid);

} // namespace memsample
