#pragma once

#include "os/perf_kernel.hpp"
#include "support/files.hpp"
#include "support/perf_bytes.hpp"
#include "support/range.hpp"

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <thread>

namespace memsample::test {

/// One kind of Intel core, as the kernel's sources describe it.
struct IntelCore {
    std::uint64_t load_config = 0;
    std::uint64_t store_config = 0; ///< 0 if it can't sample stores
    bool needs_aux = false;
    std::uint64_t least_period = 1;
};

/// sysfs and /proc in a folder, and a kernel that refuses what the real one would for that machine.
/// It has CPUs 0 to 3, runs Linux 6.12 at perf_event_paranoid 2, and has no PMU until one is added.
class FakeMachine final : public PerfKernel {
public:
    FakeMachine();

    void set(const std::string& path, const std::string& text) const { write_file(folder_ / path, text + "\n"); }
    void set_kernel(const std::string& release) const { set("proc/sys/kernel/osrelease", release); }
    void set_paranoid(int level) const { set("proc/sys/kernel/perf_event_paranoid", std::to_string(level)); }
    /// On all the CPUs that are online, unless it names its own.
    void add_intel_pmu(const std::string& name, std::uint32_t type, const IntelCore& core,
                       const std::string& cpus = "");
    /// As the kernel that was set offers it.
    void add_ibs(bool zen5 = false) const;

    Host host() { return {SystemRoot(folder_.path()), *this}; }

    /// The samples that hardware events and the timer give, each through the event of its kind. A probe gets the first
    /// of them. A recorded program gets them all once.
    std::vector<RecordFields> samples;
    /// The recorded program's anonymous mappings.
    std::vector<Range> mappings{{0x1000'0000, 0x1100'0000}};
    /// Exists once the recorded program has had all the samples.
    std::string done_file() const { return folder_ / "done"; }
    /// By default it can from Linux 6.2 on.
    std::optional<bool> ibs_follows_tasks;
    /// What the cores of a PMU have counted, by its type.
    std::map<std::uint32_t, std::array<std::uint64_t, 2>> cycles_and_instructions;
    std::size_t most_ring_bytes = SIZE_MAX; ///< beyond it, mapping fails with EPERM
    std::size_t bytes_fed() const;
    /// The system calls that it has stood in for.
    std::uint64_t calls() const { return calls_; }

    File open(const perf_event_attr& attr, pid_t pid, int cpu, const File* leader) override;
    File open_in_cgroup(const perf_event_attr& attr, const File& /*cgroup*/, int cpu, const File* leader) override {
        return open(attr, -1, cpu, leader);
    }
    std::shared_ptr<std::uint8_t> map(const File& event, std::size_t bytes) override;
    bool share_ring(const File& event, const File& owner) override;
    void set_enabled(const File& file, bool enabled) override;
    std::uint64_t id(const File& event) override;
    EventCounts read(const File& file) override;

private:
    struct Event {
        perf_event_attr attr;
        pid_t pid;
        int cpu;
        std::uint64_t id;
        Event* owner = nullptr; ///< of its ring
        std::weak_ptr<std::uint8_t> ring;
        std::size_t ring_bytes = 0;
    };
    struct Core {
        IntelCore core;
        std::vector<int> cpus;
    };

    int refusal(const perf_event_attr& attr, pid_t pid, int cpu, const Event* leader) const;
    int ibs_refusal(const perf_event_attr& attr, pid_t pid) const;
    /// The type of the PMU that counts a plain hardware event; none if there is no such PMU.
    std::optional<std::uint32_t> counting_pmu(const perf_event_attr& attr) const;
    bool takes(const Event& event, const RecordFields& sample) const;
    static bool write(const Event& owner, const Bytes& record);
    void feed(const std::stop_token& stop);

    TempDir folder_;
    std::map<std::uint32_t, Core> cores_;
    mutable std::mutex mutex_;
    std::list<Event> events_;
    std::map<int, Event*> by_descriptor_;
    std::size_t bytes_fed_ = 0;
    std::atomic<std::uint64_t> calls_ = 0;
    std::jthread feeder_;
};

} // namespace memsample::test
