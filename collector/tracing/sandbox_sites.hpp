#pragma once

// The `syscall` instructions, outside the C library, by which a program could install a seccomp filter. No hook sees
// them, and a tick after that could kill the program, so the recorder sets breakpoints there.

#include "perf/records.hpp"
#include "support/bytes.hpp"

#include <map>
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
    /// By address.
    std::vector<SandboxSite> in(const MmapRecord& mapping);

private:
    /// By path, inode, offset and size. Places count from that offset.
    std::map<std::tuple<std::string, std::uint64_t, std::uint64_t, std::uint64_t>, std::vector<SandboxSite>> known_;
};

} // namespace memsample
