#include "doctor/left_out.hpp"

#include "support/architecture.hpp"
#include "tracing/exec_removal.hpp"

#include <gnu/libc-version.h>

#include <cstring>

namespace memsample {

Platform platform_of(const Host& host) {
    const std::string status = host.root.text("proc/self/status").value_or("");
    return {.is_x86_64 = is_x86_64,
            .glibc = ::gnu_get_libc_version(),
            .removes_events_on_exec = can_remove_on_exec(host),
            .counts_seccomp_filters = status.find("\nSeccomp:\t2") == std::string::npos ||
                                      status.find("\nSeccomp_filters:") != std::string::npos,
            .counts_lost_samples = host.root.kernel_is_at_least(6, 0)};
}

std::vector<LeftOut> left_out_on(const Platform& platform) {
    std::vector<LeftOut> list;
    if (!platform.is_x86_64) {
        list.push_back({"time, access sizes, thread-local variables, --call-graph dwarf and try",
                        "they read x86-64 code or registers"});
    }
    if (::strverscmp(platform.glibc.c_str(), "2.35") < 0) {
        list.push_back({"heap blocks of libraries from dlmopen", "glibc lists their namespaces only since 2.35"});
        list.push_back({"huge pages for small blocks in try", "glibc has the setting for that only since 2.35"});
    }
    if (platform.is_x86_64 && !platform.removes_events_on_exec) {
        list.push_back({"bursts in a process that has no hardware breakpoint left",
                        "before Linux 5.13 an exec doesn't end the timer that starts bursts, so each exec is watched"});
    }
    if (!platform.counts_seccomp_filters) {
        list.push_back({"the check for seccomp filters that a program adds unseen",
                        "memsample runs under a filter, and Linux counts them only since 5.9"});
    }
    if (!platform.counts_lost_samples) {
        list.push_back({"the count of samples that are lost at the very end",
                        "before Linux 6.0 a loss is told only when the next sample fits"});
    }
    return list;
}

} // namespace memsample
