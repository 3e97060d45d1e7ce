#pragma once

#include "support/file.hpp"

#include <map>

namespace memsample {

/// The names that a JIT compiler writes to perf-PID.map: lines of `START SIZE NAME`, in hexadecimal.
class PerfMap {
public:
    /// A file last written before `not_before` (CLOCK_REALTIME) is an earlier process's, and is ignored.
    PerfMap(std::filesystem::path path, std::uint64_t not_before) : path_(std::move(path)), not_before_(not_before) {}

    /// Reads the lines that were added since the last call. `final` takes a last line with no newline too.
    void refresh(bool final);
    /// Empty if no line covers the address. Later lines replace the earlier ones that they overlap.
    std::string_view name_at(std::uint64_t address) const;

private:
    struct Entry {
        std::uint64_t end;
        std::string name;
    };

    void add_line(std::string_view line);

    std::filesystem::path path_;
    std::uint64_t not_before_;
    std::uint64_t consumed_ = 0;
    std::map<std::uint64_t, Entry> entries_;
};

} // namespace memsample
