#pragma once

// The `syscall` instructions, outside the C library, by which a program could install a seccomp filter. No hook sees
// them, and a tick after that could kill the program, so the recorder sets breakpoints there.

#include "perf/records.hpp"
#include "support/bytes.hpp"

#include <map>
#include <optional>
#include <tuple>
#include <vector>

namespace memsample {

struct SandboxSite {
    std::uint64_t place = 0;
    bool is_certain = false; ///< its number is a constant; otherwise it can't be told

    bool operator==(const SandboxSite&) const = default;
};

/// Those from the offset `from` on. What comes before that only helps to decode them.
std::vector<SandboxSite> find_sandbox_sites(ByteSpan code, std::size_t from = 0);

/// Reads each file once.
class SandboxSites {
public:
    /// By address. None if the file is not read by `deadline`; the next call goes on from there.
    std::optional<std::vector<SandboxSite>> in(const MmapRecord& mapping, std::uint64_t deadline);

private:
    struct Reading {
        std::uint64_t next = 0;
        std::vector<SandboxSite> sites; ///< their places count from the mapping's start
    };

    /// By path, inode, offset and size.
    std::map<std::tuple<std::string, std::uint64_t, std::uint64_t, std::uint64_t>, Reading> readings_;
};

} // namespace memsample
