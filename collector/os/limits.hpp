#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

namespace memsample {

/// Events take a descriptor for each CPU, and every mapped binary is kept open.
inline void raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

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

} // namespace memsample
