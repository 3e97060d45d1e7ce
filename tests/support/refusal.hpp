#pragma once

#include "support/subprocess.hpp"

#include <algorithm>
#include <array>

namespace memsample::test {

/// Whether `record` failed because this machine allows no sampling. Only that is a reason to skip; any other failure
/// is the product's.
inline bool is_refused_by_machine(const Result& recording) {
    constexpr std::array causes{"perf_event_paranoid", "seccomp", "CONFIG_PERF_EVENTS", "x86-64"};
    return recording.status == 125 && std::ranges::any_of(causes, [&](const char* cause) {
               return recording.err.find(cause) != std::string::npos;
           });
}

} // namespace memsample::test
