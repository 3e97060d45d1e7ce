#pragma once

#include "os/perf_kernel.hpp"
#include "represent/probe_record.hpp"

namespace memsample {

/// Counts the touches of markers between two probes, with hardware watchpoints, and adds them to their routines'
/// sequels. A watchpoint only counts; the program gets no signal.
class MarkerWatch {
public:
    MarkerWatch(PerfKernel& kernel, NativeSamples& samples) : kernel_(kernel), samples_(samples) {}

    /// For the routines that take most time these days, whichever probe has their markers.
    void start(ProbeRecords& records);
    /// It also gives up a watchpoint that costs the program too much.
    void read();
    void stop();
    /// Brings the sequels up to date. Samples come late, so this is of use even after `stop`.
    void settle();

private:
    struct Counter {
        const ProbeRecord::ThreadPart* lead = nullptr;
        std::size_t routine = 0;
        MarkerCount* total = nullptr;
        double recent_time = 0;
        MarkerCount earlier; ///< the total when it started
        File event;
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::uint64_t touches = 0;
        const Counter* proxy = nullptr; ///< once it is closed: one whose touches go on in step with its own
        double touches_a_proxys = 0;
    };

    std::vector<Counter> candidates(ProbeRecords& records) const;
    void open(Counter& counter);
    void give_up(Counter& counter);

    PerfKernel& kernel_;
    NativeSamples& samples_;
    std::vector<Counter> counters_;
    std::uint64_t start_clock_ = 0;
    std::uint64_t earlier_touches_ = 0; ///< of all the counters before these
};

} // namespace memsample
