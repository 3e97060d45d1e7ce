#include "os/perf_kernel.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace memsample {
namespace {

File open_event(perf_event_attr attr, int target, int cpu, const File* leader, unsigned long flags) {
    return File(
        static_cast<int>(::syscall(SYS_perf_event_open, &attr, target, cpu,
                                   leader != nullptr ? leader->descriptor() : -1, PERF_FLAG_FD_CLOEXEC | flags)));
}

class RealKernel final : public PerfKernel {
public:
    File open(const perf_event_attr& attr, pid_t pid, int cpu, const File* leader) override {
        return open_event(attr, pid, cpu, leader, 0);
    }

    File open_in_cgroup(const perf_event_attr& attr, const File& cgroup, int cpu, const File* leader) override {
        return open_event(attr, cgroup.descriptor(), cpu, leader, PERF_FLAG_PID_CGROUP);
    }

    std::shared_ptr<std::uint8_t> map(const File& event, std::size_t bytes) override {
        void* const memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.descriptor(), 0);
        if (memory == MAP_FAILED) {
            return nullptr;
        }
        return {static_cast<std::uint8_t*>(memory), [bytes](std::uint8_t* start) { ::munmap(start, bytes); }};
    }

    bool share_ring(const File& event, const File& owner) override {
        return ::ioctl(event.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, owner.descriptor()) == 0;
    }

    void set_enabled(const File& event, bool enabled) override {
        ::ioctl(event.descriptor(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }

    std::uint64_t id(const File& event) override {
        std::uint64_t id = 0;
        ::ioctl(event.descriptor(), PERF_EVENT_IOC_ID, &id);
        return id;
    }

    EventCounts read(const File& event) override {
        std::array<std::uint64_t, 2> words{};
        return ::read(event.descriptor(), words.data(), sizeof words) > 0 ? EventCounts{words[0], words[1]}
                                                                          : EventCounts{};
    }
};

} // namespace

PerfKernel& real_kernel() {
    static RealKernel kernel;
    return kernel;
}

std::size_t page_size() {
    return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

} // namespace memsample
