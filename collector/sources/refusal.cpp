#include "sources/refusal.hpp"

#include "os/limits.hpp"
#include "support/units.hpp"

#include <linux/capability.h>

#include <array>

namespace memsample {
namespace {

std::string explain_denial(int error, const perf_event_attr& attr, bool whole_cpu, const SystemRoot& root) {
    const auto paranoid = root.number("proc/sys/kernel/perf_event_paranoid");
    const int needed = whole_cpu ? 0 : attr.exclude_kernel != 0 ? 2 : 1;
    constexpr std::array because{", because this kernel can only sample whole CPUs with the event",
                                 ", because this kernel can't leave itself out of the event", ""};
    // Above 2, Debian's and Ubuntu's kernels accept nothing less than CAP_SYS_ADMIN.
    const bool exempt = root.has_capability(CAP_SYS_ADMIN) || (paranoid <= 2 && root.has_capability(CAP_PERFMON));
    const bool filtered = root.field("proc/self/status", "Seccomp") == "2";
    if (paranoid > needed && !exempt && (error == EACCES || !filtered)) {
        return fmt::format("kernel.perf_event_paranoid is {}, and this needs {} or less{}. Run `sudo sysctl "
                           "kernel.perf_event_paranoid={}`, or give memsample {}",
                           *paranoid, needed, because.at(needed), needed,
                           paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    }
    if (filtered) {
        return fmt::format("a seccomp filter denies perf_event_open (Seccomp: 2 in /proc/self/status; {}). Allow that "
                           "call in the sandbox's profile; with Docker, --cap-add PERFMON does",
                           errno_text(error));
    }
    if (error == ENOSYS || !paranoid) {
        return "this kernel has no perf_event support (CONFIG_PERF_EVENTS)";
    }
    return fmt::format("perf_event_open was denied ({}), although kernel.perf_event_paranoid is {}. Look for a denial "
                       "by SELinux, AppArmor or kernel lockdown in the system's log",
                       errno_text(error), *paranoid);
}

} // namespace

std::string explain_refusal(int error, const perf_event_attr& attr, bool whole_cpu, const SystemRoot& root) {
    switch (error) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return explain_denial(error, attr, whole_cpu, root);
    case EMFILE:
        return "there are too many open files for an event on each CPU; raise the hard limit of `ulimit -n`";
    case ENOENT:
        return "no PMU takes the event";
    case EOPNOTSUPP:
        return "the PMU can't sample precisely";
    case ENXIO:
        return "the load-latency register can't be reached, as in a virtual machine";
    case ENODATA:
        return "the load event needs mem-loads-aux as its leader, which sysfs doesn't list";
    case EBUSY:
        return "another profiler holds the PMU";
    default:
        return fmt::format("the kernel refused the event ({}){}", errno_text(error),
                           attr.precise_ip > 0 && attr.freq == 0 && attr.sample_period < 32
                               ? "; Nehalem and Haswell need -c 32 or more"
                               : "");
    }
}

std::string explain_ring_refusal(int error, const SystemRoot& root) {
    if (error != EPERM) {
        return fmt::format("cannot map a perf ring: {}", errno_text(error));
    }
    return fmt::format(
        "this user's locked memory is used up: kernel.perf_event_mlock_kb is {} for each CPU, shared by all "
        "of the user's profilers, and `ulimit -l` is {}. Raise either, or end another profiler",
        root.number("proc/sys/kernel/perf_event_mlock_kb").value_or(0), locked_memory_limit() / kib);
}

} // namespace memsample
