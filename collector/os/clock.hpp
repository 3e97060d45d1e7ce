#pragma once

#include "support/units.hpp"

#include <sys/time.h>

#include <ctime>

namespace memsample {

/// Nanoseconds. Sessions are timed by CLOCK_MONOTONIC.
inline std::uint64_t now(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return to_nanoseconds(time);
}

inline std::uint64_t to_nanoseconds(const timeval& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * second + static_cast<std::uint64_t>(time.tv_usec) * microsecond;
}

} // namespace memsample
