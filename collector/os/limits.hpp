#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace memsample {

/// Events take a descriptor for each CPU, and every mapped binary is kept open.
inline void raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Raises the limit for a while, so that a program which is started afterwards doesn't inherit it.
class RaisedDescriptorLimit {
public:
    RaisedDescriptorLimit() {
        ::getrlimit(RLIMIT_NOFILE, &before_);
        raise_descriptor_limit();
    }
    RaisedDescriptorLimit(const RaisedDescriptorLimit&) = delete;
    RaisedDescriptorLimit& operator=(const RaisedDescriptorLimit&) = delete;
    ~RaisedDescriptorLimit() { ::setrlimit(RLIMIT_NOFILE, &before_); }

private:
    rlimit before_{};
};

/// Raises every soft limit that could hinder a recorder to its hard limit, for a while.
class RaisedLimits {
public:
    RaisedLimits();
    RaisedLimits(const RaisedLimits&) = delete;
    RaisedLimits& operator=(const RaisedLimits&) = delete;
    ~RaisedLimits() { restore(); }

    /// Also for a forked child, before its exec.
    void restore() const;

private:
    std::vector<std::pair<int, rlimit>> before_;
};

inline std::uint64_t descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return std::min<std::uint64_t>(limit.rlim_cur, std::uint64_t{1} << 30);
}

/// In bytes; a terabyte stands for no limit.
inline std::uint64_t locked_memory_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    return std::min<std::uint64_t>(limit.rlim_cur, std::uint64_t{1} << 40);
}

bool has_free_descriptors(std::uint64_t count);
/// The lower of the limits on address space and on data; none if there is neither.
std::optional<std::uint64_t> memory_limit();

// Clauses that name the limit which was reached.
std::string descriptor_shortage_text();
std::string memory_shortage_text();
/// Likewise, if the error comes from a lack of descriptors, memory or threads.
std::optional<std::string> shortage_behind(const std::exception& error);

} // namespace memsample
