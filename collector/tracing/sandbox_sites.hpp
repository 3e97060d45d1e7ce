#pragma once

// The `syscall` instructions, outside the C library, by which a program could install a seccomp filter. No hook sees
// them, and a tick after that could kill the program, so the recorder sets breakpoints there. Where ticks
// outlive an exec, it also sets them on every `execve`, since a program can go past the hooks to make one.

#include "perf/records.hpp"
#include "support/bytes.hpp"

#include <map>
#include <optional>
#include <tuple>
#include <vector>

namespace memsample {

struct SandboxSite {
    enum class Call : std::uint8_t { restricting, execve, execveat };

    std::uint64_t place = 0;
    bool is_certain = false; ///< its number is a constant; otherwise it can't be told
    Call call = Call::restricting;

    bool is_exec() const { return call != Call::restricting; }
    bool operator==(const SandboxSite&) const = default;
};

/// Those from the offset `from` on. What comes before that only helps to decode them.
std::vector<SandboxSite> find_sandbox_sites(ByteSpan code, std::size_t from = 0);

/// Reads each file once.
class SandboxSites {
public:
    explicit SandboxSites(bool includes_execs = false) : includes_execs_(includes_execs) {}

    /// By address. None if the file is not read by `deadline`; the next call goes on from there.
    std::optional<std::vector<SandboxSite>> in(const MmapRecord& mapping, std::uint64_t deadline);

private:
    struct Reading {
        std::uint64_t next = 0;
        std::vector<SandboxSite> sites; ///< their places count from the mapping's start
    };

    bool includes_execs_;
    /// By path, inode, offset and size.
    std::map<std::tuple<std::string, std::uint64_t, std::uint64_t, std::uint64_t>, Reading> readings_;
};

} // namespace memsample
