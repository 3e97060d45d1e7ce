#include "represent/iteration_counter.hpp"

#include "sources/plan.hpp"

#include <linux/hw_breakpoint.h>

namespace memsample {

IterationCounter::IterationCounter(PerfKernel& kernel, std::uint32_t tid, const Marker& marker)
    : kernel_(kernel), tid_(tid), marker_(marker) {
    constexpr std::uint64_t most_touches = 64;
    if (marker.touches == 0 || marker.touches > most_touches) {
        return;
    }
    perf_event_attr attr = base_attr(PERF_TYPE_BREAKPOINT, 0);
    attr.inherit = 0;
    attr.disabled = 0;
    attr.bp_type = HW_BREAKPOINT_RW;
    attr.bp_addr = marker.address;
    attr.bp_len = HW_BREAKPOINT_LEN_1;
    event_ = kernel.open(attr, static_cast<pid_t>(tid), -1, nullptr);
}

void IterationCounter::read(const Slice& slice, bool counts) {
    // A hit takes a few microseconds from the program.
    constexpr std::uint64_t least_time_a_hit = 200 * microsecond;
    if (!event_) {
        return;
    }
    const std::uint64_t count = kernel_.read(event_).value;
    const std::optional<std::uint64_t> last = std::exchange(last_count_, count);
    const auto own_time = slice.native_times.find(tid_);
    if (last && counts && own_time != slice.native_times.end()) {
        hits_ += count - *last;
        cpu_time_ += own_time->second;
        wall_time_ += slice.end - slice.start;
    }
    if (last && (count - *last) * least_time_a_hit > std::max(slice.end - slice.start, 40 * millisecond)) {
        close();
    }
}

} // namespace memsample
