#pragma once

#include "analysis/profile.hpp"
#include "os/perf_kernel.hpp"

namespace memsample {

/// The argument on which this program runs the self-test's kernel, and nothing else.
inline constexpr std::string_view self_test_kernel_argument = "self-test-kernel";

/// Random loads from one array and random stores to another, both at fixed addresses.
void run_self_test_kernel();

struct Verdict {
    bool passed = false;
    std::string evidence;
};

/// Whether a recording of that kernel shows what it did.
Verdict judge_self_test(const Profile& profile);
/// Records the kernel with one source, as `record` would, and judges the session.
Verdict self_test(Source source, const Host& host);

} // namespace memsample
