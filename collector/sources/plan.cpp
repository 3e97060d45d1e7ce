#include "sources/plan.hpp"

namespace memsample {
namespace {

constexpr std::uint64_t identity_fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

} // namespace

bool SourcePlan::samples_whole_cpus() const {
    return std::ranges::any_of(events, [](const PlannedEvent& event) { return event.role.samples_whole_cpu; });
}

perf_event_attr base_attr(std::uint32_t type, std::uint64_t config) {
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.type = type;
    attr.config = config;
    attr.sample_type = identity_fields;
    attr.sample_id_all = 1;
    attr.disabled = 1;
    attr.inherit = 1;
    attr.exclude_kernel = 1;
    attr.exclude_hv = 1;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

perf_event_attr sampling_attr(std::uint32_t type, std::uint64_t config, const SamplingOptions& options) {
    perf_event_attr attr = base_attr(type, config);
    attr.sample_type |= PERF_SAMPLE_IP;
    if (is_x86_64 || is_arm64) {
        // The stack pointer tells whose stack a mapping is.
        constexpr std::uint64_t arm_stack_pointer = std::uint64_t{1} << 31;
        attr.sample_type |= PERF_SAMPLE_REGS_USER;
        attr.sample_regs_user = is_x86_64 ? x86::sampled_stack_pointer : arm_stack_pointer;
    }
    if (options.call_graph != CallChains::none) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr.exclude_callchain_kernel = 1;
    }
    if (options.call_graph == CallChains::dwarf && is_x86_64) {
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = x86::sampled_general_registers;
        attr.sample_stack_user = options.stack_bytes;
    }
    return attr;
}

perf_event_attr tracking_attr() {
    perf_event_attr attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.mmap = 1;
    attr.mmap2 = 1;
    attr.mmap_data = 1;
    attr.comm = 1;
    attr.comm_exec = 1;
    attr.task = 1;
    return attr;
}

std::size_t sample_bytes(const perf_event_attr& attr) {
    constexpr std::size_t usual_depth = 24;
    const int words = 2 + std::popcount(attr.sample_type) + std::popcount(attr.sample_regs_user);
    return 8 * (words + ((attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0 ? usual_depth : 0)) + attr.sample_stack_user;
}

std::vector<int> cpus_to_sample(const SamplingOptions& options, const SystemRoot& root) {
    std::vector<int> cpus = root.online_cpus();
    std::erase_if(cpus,
                  [&](int cpu) { return !options.cpus.empty() && !std::ranges::binary_search(options.cpus, cpu); });
    return cpus;
}

std::uint64_t max_frequency(const SystemRoot& root) {
    return static_cast<std::uint64_t>(
        std::max<std::int64_t>(root.number("proc/sys/kernel/perf_event_max_sample_rate").value_or(100'000), 1));
}

void check_frequency(std::uint64_t frequency, const SystemRoot& root) {
    if (frequency > max_frequency(root)) {
        throw Error("-F {} is above this kernel's limit of {} (kernel.perf_event_max_sample_rate)", frequency,
                    max_frequency(root));
    }
}

} // namespace memsample
