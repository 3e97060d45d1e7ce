#pragma once

// Which memory holds code, from /proc/self/maps. For one thread at a time. All zeros is an empty table.

#include <array>
#include <cstdint>

namespace memsample::agent {

struct CodeRange {
    static constexpr std::uint32_t not_chosen = UINT32_MAX;

    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t offset;
    std::uint64_t inode;
    std::uint32_t chosen_file;
    bool may_change; ///< without a system call
    bool is_agent;

    bool operator==(const CodeRange&) const = default;
    bool traces(std::uint64_t pc) const;
};

class CodeRanges {
public:
    /// Told of unchanging code that is gone, or in doubt.
    using Forget = void (*)(std::uint64_t start, std::uint64_t end);

    /// Null if no readable code is known to be there.
    const CodeRange* find(std::uint64_t pc) const;
    void refresh(Forget forget);
    /// Drops the ranges that overlap this one.
    void drop(std::uint64_t start, std::uint64_t end, Forget forget);
    /// Any thread may ask, and gets a stale answer only while another changes the table.
    bool overlaps_unchanging(std::uint64_t start, std::uint64_t end) const;

private:
    static constexpr std::size_t max_ranges = 8192;

    std::size_t count_;
    std::array<char, 8192> text_;
    std::array<CodeRange, max_ranges> ranges_;
    std::array<CodeRange, max_ranges> fresh_;
};

} // namespace memsample::agent
