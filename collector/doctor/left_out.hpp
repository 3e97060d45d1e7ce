#pragma once

// What memsample does without on an older system, or on one that is not x86-64.

#include "os/perf_kernel.hpp"

#include <string>
#include <vector>

namespace memsample {

struct Platform {
    bool is_x86_64 = true;
    std::string glibc; ///< its version
    bool removes_events_on_exec = true;
    bool counts_seccomp_filters = true;
    bool counts_lost_samples = true;
};

Platform platform_of(const Host& host);

struct LeftOut {
    std::string what;
    std::string why;
};

std::vector<LeftOut> left_out_on(const Platform& platform);

} // namespace memsample
