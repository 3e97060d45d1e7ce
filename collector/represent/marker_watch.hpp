#pragma once

#include "os/perf_kernel.hpp"
#include "represent/marker_finder.hpp"

namespace memsample {

/// How often a thread touched a marker between two times.
struct MarkerCount {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t touches = 0;
};

/// Counts a marker's touches while its thread runs natively, with a hardware watchpoint. The watchpoint only counts;
/// the program gets no signal.
class MarkerCounter {
public:
    /// It counts nothing where the kernel has no watchpoint to give.
    MarkerCounter(PerfKernel& kernel, std::uint32_t tid, const Marker& marker);

    /// It also gives up a watchpoint that costs the program too much.
    MarkerCount read();

private:
    PerfKernel& kernel_;
    File event_;
    MarkerCount count_;
};

} // namespace memsample
