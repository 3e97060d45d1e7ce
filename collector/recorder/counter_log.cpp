#include "recorder/counter_log.hpp"

namespace memsample {

CounterLog::CounterLog(const Host& host, pid_t pid, bool has_pmu) : kernel_(host.kernel) {
    const auto open = [&](std::uint32_t type, std::uint64_t config) {
        perf_event_attr attr = base_attr(type, config);
        attr.enable_on_exec = 1;
        return kernel_.open(attr, pid, -1, nullptr);
    };
    faults_ = open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    if (has_pmu) {
        cycles_ = open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
        instructions_ = open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    }
}

std::optional<Counters> CounterLog::read_if_due(std::uint64_t time) {
    return time >= next_reading_ ? std::optional(read(time)) : std::nullopt;
}

Counters CounterLog::read(std::uint64_t time) {
    next_reading_ = time + 100 * millisecond;
    const auto value = [this](const File& counter) { return counter ? kernel_.read(counter).value : 0; };
    return {time, value(faults_), value(cycles_), value(instructions_)};
}

} // namespace memsample
