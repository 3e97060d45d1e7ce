#pragma once

#include "support/file.hpp"

#include <map>
#include <memory>
#include <optional>

namespace memsample {

/// Where one process's JIT compiler would name its code.
struct PerfMapPlace {
    std::filesystem::path path;         ///< empty if there is no such place
    std::optional<std::uint32_t> owner; ///< the process's user, if known
    std::shared_ptr<const File> root;   ///< of a process in a container, to which `path` is then relative
    std::uint64_t not_before = 0;       ///< a file last written before this wall time is an earlier process's
    bool shares_clock = true;           ///< the samples are timed by CLOCK_MONOTONIC, as a jitdump is

    /// Anyone can put a file in /tmp, so only a plain one of root or of the process's user may name its code.
    bool trusts(const File& file) const;
};

/// The names that a JIT compiler writes to perf-PID.map: lines of `START SIZE NAME`, in hexadecimal.
class PerfMap {
public:
    explicit PerfMap(PerfMapPlace place) : place_(std::move(place)) {}

    /// Reads the lines that were added since the last call. `final` takes a last line with no newline too.
    void refresh(bool final);
    bool empty() const { return entries_.empty(); }
    /// Empty if no line covers the address. Later lines replace the earlier ones that they overlap.
    std::string_view name_at(std::uint64_t address) const;

private:
    struct Entry {
        std::uint64_t end;
        std::string name;
    };

    void add_line(std::string_view line);

    PerfMapPlace place_;
    std::uint64_t consumed_ = 0;
    std::map<std::uint64_t, Entry> entries_;
};

} // namespace memsample
