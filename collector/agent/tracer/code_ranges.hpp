#pragma once

// Which memory holds code, from /proc/self/maps, and which of that has been patched. For one thread at a time. All
// zeros is an empty table.

#include "protocol/system.hpp"

namespace memsample::agent {

struct CodeRange {
    static constexpr std::uint32_t not_chosen = UINT32_MAX;

    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t offset;
    std::uint64_t inode;
    std::uint32_t chosen_file;
    bool is_open_to_writes; ///< with no system call that would show it
    bool is_agent;
    bool is_used; ///< code has been translated from it
    bool is_patched;
    std::uint64_t written_at; ///< of its file, when it was first used

    /// So its translations check their bytes on every entry.
    bool may_change() const { return is_open_to_writes || is_patched; }
    bool traces(std::uint64_t pc) const;
};

class CodeRanges {
public:
    /// Told of unchanging code that is gone, or in doubt.
    using Forget = void (*)(std::uint64_t start, std::uint64_t end);

    /// Null if no readable code is known to be there.
    const CodeRange* find(std::uint64_t pc) const;
    /// False if the table of mappings can't be opened.
    bool refresh(Forget forget);
    /// Before code is translated from one of the ranges.
    void start_using(const CodeRange& range);
    /// Read-only code can change through /proc/PID/mem, ptrace, a probe of the kernel, or a write to its file.
    void find_patches(Forget forget);
    /// Drops the ranges that overlap this one.
    void drop(std::uint64_t start, std::uint64_t end, Forget forget);
    /// Any thread may ask, and gets a stale answer only while another changes the table.
    bool overlaps_unchanging(std::uint64_t start, std::uint64_t end) const;

private:
    static constexpr std::size_t max_ranges = 8192;

    bool is_patched(const CodeRange& range, const RawFile& pages);

    std::size_t count_;
    std::array<std::uint64_t, 1024> page_entries_;
    std::array<char, 8192> text_;
    std::array<CodeRange, max_ranges> ranges_;
    std::array<CodeRange, max_ranges> fresh_;
};

} // namespace memsample::agent
