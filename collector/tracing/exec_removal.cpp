#include "tracing/exec_removal.hpp"

#include "sources/plan.hpp"

#include <cerrno>

namespace memsample {

void set_remove_on_exec(perf_event_attr& attr) {
    // Older headers have no name for it. It is bit 36 of the flags, which follow the format of reads.
    constexpr std::size_t flags_offset = offsetof(perf_event_attr, read_format) + sizeof attr.read_format;
    constexpr unsigned bit = 36;
    reinterpret_cast<std::uint8_t*>(&attr)[flags_offset + bit / 8] |= 1U << bit % 8;
}

bool can_remove_on_exec(const Host& host) {
    perf_event_attr attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    set_remove_on_exec(attr);
    return host.kernel.open(attr, 0, -1, nullptr) || errno != EINVAL;
}

} // namespace memsample
