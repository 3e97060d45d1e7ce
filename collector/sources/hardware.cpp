#include "sources/hardware.hpp"

#include "os/machine.hpp"

namespace memsample {

perf_event_attr memory_attr(const Pmu& pmu, const EventConfig& config, const SystemRoot& root,
                            const SamplingOptions& options) {
    perf_event_attr attr = sampling_attr(pmu.type(), config[0], options);
    attr.config1 = config[1];
    attr.config2 = config[2];
    attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC |
                        (root.kernel_is_at_least(5, 12) ? PERF_SAMPLE_WEIGHT_STRUCT : PERF_SAMPLE_WEIGHT);
    return attr;
}

std::string why_missing(std::string_view feature, const SystemRoot& root) {
    if (is_virtual_machine(root)) {
        return "this virtual machine passes no precise sampling through; bare metal does";
    }
    const bool has_pmu = Pmu::find(root, "cpu") || Pmu::find(root, "cpu_core");
    return has_pmu ? fmt::format("this CPU has no {}", feature) : "the kernel lists no x86 PMU";
}

} // namespace memsample
