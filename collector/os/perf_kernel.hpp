#pragma once

#include "os/system_root.hpp"
#include "support/file.hpp"

#include <linux/perf_event.h>

#include <memory>

namespace memsample {

struct EventCounts {
    std::uint64_t value = 0;
    std::uint64_t lost = 0; ///< if the event was opened with PERF_FORMAT_LOST
};

/// The perf_event system calls, so that tests can stand in for a PMU. Failures set errno.
class PerfKernel {
public:
    virtual ~PerfKernel() = default;

    /// `leader` is null unless the event joins a group.
    virtual File open(const perf_event_attr& attr, pid_t pid, int cpu, const File* leader) = 0;
    /// For whatever runs on `cpu` in the cgroup whose folder is open.
    virtual File open_in_cgroup(const perf_event_attr& attr, const File& cgroup, int cpu, const File* leader) = 0;
    /// The control page and the ring, `bytes` in all; null on failure.
    virtual std::shared_ptr<std::uint8_t> map(const File& event, std::size_t bytes) = 0;
    virtual bool share_ring(const File& event, const File& owner) = 0;
    virtual void set_enabled(const File& event, bool enabled) = 0;
    virtual std::uint64_t id(const File& event) = 0;
    virtual EventCounts read(const File& event) = 0;
};

PerfKernel& real_kernel();

/// The machine that is recorded.
struct Host {
    SystemRoot root;
    PerfKernel& kernel = real_kernel();
};

std::size_t page_size();

} // namespace memsample
