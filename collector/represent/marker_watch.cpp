#include "represent/marker_counter.hpp"

#include "os/clock.hpp"
#include "sources/plan.hpp"

#include <linux/hw_breakpoint.h>

namespace memsample {

MarkerCounter::MarkerCounter(PerfKernel& kernel, std::uint32_t tid, const Marker& marker) : kernel_(kernel) {
    perf_event_attr attr = base_attr(PERF_TYPE_BREAKPOINT, 0);
    attr.inherit = 0;
    attr.disabled = 0;
    attr.bp_type = marker.is_code ? HW_BREAKPOINT_X : HW_BREAKPOINT_RW;
    attr.bp_addr = marker.address;
    attr.bp_len = marker.is_code ? sizeof(long) : std::size_t{HW_BREAKPOINT_LEN_1};
    event_ = kernel.open(attr, static_cast<pid_t>(tid), -1, nullptr);
    count_.start = count_.end = now();
}

MarkerCount MarkerCounter::read() {
    // A touch takes a few microseconds from the program.
    constexpr std::uint64_t least_time_a_touch = 200 * microsecond;
    constexpr std::uint64_t free_touches = 10'000;
    if (event_) {
        count_.touches = kernel_.read(event_).value;
        count_.end = now();
        if (count_.touches > free_touches + (count_.end - count_.start) / least_time_a_touch) {
            event_ = File();
        }
    }
    return count_;
}

} // namespace memsample
