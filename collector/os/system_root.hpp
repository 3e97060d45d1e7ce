#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace memsample {

/// sysfs and /proc under a root, which tests can fake.
class SystemRoot {
public:
    SystemRoot() = default;
    explicit SystemRoot(std::filesystem::path root) : root_(std::move(root)) {}

    std::filesystem::path path(std::string_view relative) const { return root_ / relative; }
    /// The file's text, trimmed; none if it can't be read.
    std::optional<std::string> text(std::string_view relative) const;
    std::optional<std::int64_t> number(std::string_view relative) const;
    /// The value on the first `name: value` line of a file like /proc/cpuinfo; empty if there is none.
    std::string field(std::string_view relative, std::string_view name) const;

    std::vector<int> online_cpus() const;
    std::string kernel_release() const { return text("proc/sys/kernel/osrelease").value_or(""); }
    bool kernel_is_at_least(int major, int minor) const;
    /// Whether this process has a capability, by its number.
    bool has_capability(unsigned capability) const;

private:
    std::filesystem::path root_ = "/";
};

/// `0,2-3` as 0, 2, 3.
std::vector<int> parse_cpu_list(std::string_view text);

} // namespace memsample
