#pragma once

#include "os/perf_kernel.hpp"
#include "represent/behaviours.hpp"
#include "represent/thread_probe.hpp"

namespace memsample {

/// Counts one thread's iterations while it runs natively, with a hardware watchpoint on an address that each of
/// them touches. The watchpoint only counts; the program gets no signal.
class IterationCounter {
public:
    /// It stays empty where the kernel has no watchpoint to give.
    IterationCounter(PerfKernel& kernel, std::uint32_t tid, const Marker& marker);

    /// For every slice, as it ends. `counts` if the slice was native and of the marker's behaviour.
    void read(const Slice& slice, bool counts);
    void close() { event_ = File(); }
    bool is_open() const { return static_cast<bool>(event_); }

    /// In the slices that counted.
    double iterations() const { return ratio(hits_, marker_.touches); }
    std::uint64_t cpu_time() const { return cpu_time_; }
    std::uint64_t wall_time() const { return wall_time_; }

private:
    PerfKernel& kernel_;
    std::uint32_t tid_;
    Marker marker_;
    File event_;
    std::optional<std::uint64_t> last_count_;
    std::uint64_t hits_ = 0;
    std::uint64_t cpu_time_ = 0;
    std::uint64_t wall_time_ = 0;
};

} // namespace memsample
