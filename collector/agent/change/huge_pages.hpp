#pragma once

// Asks the kernel for huge pages, for what is not a single block: variables, mappings and the heaps of threads.

#include "base/hook_table.hpp"
#include "change/plan.hpp"

namespace memsample::agent {

/// `step` is a power of two.
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) {
    return (value + step - 1) & ~(step - 1);
}

/// For all pages that have a byte in the range.
void advise_huge_pages(std::uint64_t begin, std::uint64_t end);

/// Of a fresh mapping that is `alignment` longer than `size`, unmaps all but the aligned part. Returns its start.
std::uint64_t trim_to_aligned(std::uint64_t mapped, std::uint64_t size, std::uint64_t alignment);

/// At the start, for the binaries that are loaded then.
void advise_variables(const ChangePlan& plan);

/// Whether a call of `mmap` with these arguments gives plain memory with room for a huge page.
bool suits_huge_pages(const Words& arguments);
/// In place of such a call.
long map_with_huge_pages(const Words& arguments);

/// For a block that glibc's allocator gave. glibc's setting for huge pages leaves out the heaps that it makes for
/// threads.
void advise_heap_around(const void* block);

} // namespace memsample::agent
