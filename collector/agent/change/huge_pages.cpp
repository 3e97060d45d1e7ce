#include "change/huge_pages.hpp"

#include "protocol/newer_advice.hpp"
#include "support/page_size.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <span>

namespace memsample::agent {
namespace {

/// glibc reserves so much for each heap, at a multiple of it.
constexpr std::uint64_t thread_heap_bytes = 64 << 20;
constinit std::array<std::atomic<std::uint64_t>, 1024> advised_thread_heaps{};

/// Huge pages can't hold a file's private data, so this is for the part of a segment that starts as zeros.
void advise_zeroed_part(const ChangePlan& plan, const dl_phdr_info& binary, std::uint64_t begin, std::uint64_t end) {
    if (plan.is_everywhere) {
        advise_huge_pages(begin, end);
        tally(Tallied::advised_variable);
        return;
    }
    const FileIdentity file = identity_of_binary(binary.dlpi_name);
    for (const VariableRange& variable : std::span(plan.variables).first(plan.variable_count)) {
        const std::uint64_t start = binary.dlpi_addr + variable.start.address;
        if (variable.start.file == file && start + variable.size > begin && start < end) {
            advise_huge_pages(std::max(start / huge_page_bytes * huge_page_bytes, begin),
                              std::min(round_up(start + variable.size, huge_page_bytes), end));
            tally(Tallied::advised_variable);
        }
    }
}

int advise_variables_of(dl_phdr_info* binary, std::size_t /*size*/, void* plan) {
    for (const Elf64_Phdr& part : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
        const std::uint64_t start = binary->dlpi_addr + part.p_vaddr;
        const bool is_own = word_of(&active_plan) - start < part.p_memsz;
        if (part.p_type == PT_LOAD && part.p_memsz - part.p_filesz >= huge_page_bytes && !is_own) {
            advise_zeroed_part(*static_cast<const ChangePlan*>(plan), *binary, page_ceiling(start + part.p_filesz),
                               start + part.p_memsz);
        }
    }
    return 0;
}

} // namespace

void advise_huge_pages(std::uint64_t begin, std::uint64_t end) {
    system_call(SYS_madvise, page_start(begin), page_ceiling(end) - page_start(begin), MADV_HUGEPAGE);
}

std::uint64_t trim_to_aligned(std::uint64_t mapped, std::uint64_t size, std::uint64_t alignment) {
    const std::uint64_t start = round_up(mapped, alignment);
    if (start > mapped) {
        system_call(SYS_munmap, mapped, start - mapped);
    }
    system_call(SYS_munmap, start + size, mapped + alignment - start);
    return start;
}

void advise_variables(const ChangePlan& plan) {
    ::dl_iterate_phdr(advise_variables_of, const_cast<ChangePlan*>(&plan));
}

bool suits_huge_pages(const Words& arguments) {
    const auto flags = static_cast<int>(arguments[3]);
    return static_cast<std::uint64_t>(arguments[1]) >= huge_page_bytes && (flags & MAP_ANONYMOUS) != 0 &&
           (flags & (MAP_HUGETLB | MAP_STACK | MAP_GROWSDOWN | MAP_LOCKED)) == 0;
}

long map_with_huge_pages(const Words& arguments) {
    const std::uint64_t size = page_ceiling(static_cast<std::uint64_t>(arguments[1]));
    const auto flags = static_cast<int>(arguments[3]);
    const bool may_move = arguments[0] == 0 && (flags & (MAP_FIXED | MAP_SHARED)) == 0;
    Words changed = arguments;
    changed[1] = static_cast<long>(size + (may_move ? huge_page_bytes : 0));
    // Pages that came before the advice would be small.
    changed[3] = flags & ~MAP_POPULATE;
    const long mapped = forward(Hook::of_mmap, changed);
    if (mapped == -1) {
        return forward(Hook::of_mmap, arguments);
    }
    const std::uint64_t start = may_move ? trim_to_aligned(mapped, size, huge_page_bytes) : mapped;
    advise_huge_pages(start, start + size);
    if ((flags & MAP_POPULATE) != 0) {
        system_call(SYS_madvise, start, size, populate_for_writing);
    }
    tally(Tallied::advised_mapping);
    return static_cast<long>(start);
}

void advise_heap_around(const void* block) {
    // glibc marks such a block in the size that lies before it.
    constexpr std::uint64_t is_in_thread_heap = 4;
    if (block == nullptr || (static_cast<const std::uint64_t*>(block)[-1] & is_in_thread_heap) == 0) {
        return;
    }
    const std::uint64_t number = word_of(block) / thread_heap_bytes;
    std::atomic<std::uint64_t>& advised = advised_thread_heaps[number % advised_thread_heaps.size()];
    if (advised.load(std::memory_order_relaxed) == number) {
        return;
    }
    advised.store(number, std::memory_order_relaxed);
    if (!active_plan.is_control) {
        // glibc opens the heap a page at a time, and a huge page needs all of its 2 MiB to be open.
        const std::uint64_t start = number * thread_heap_bytes;
        system_call(SYS_mprotect, start, thread_heap_bytes, PROT_READ | PROT_WRITE);
        advise_huge_pages(start, start + thread_heap_bytes);
        tally(Tallied::advised_thread_heap);
    }
}

} // namespace memsample::agent
