#include "sources/software.hpp"

#include "sources/calibration.hpp"

#include <cmath>

namespace memsample {

perf_event_attr timer_attr(const SamplingOptions& options) {
    perf_event_attr attr = sampling_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, options);
    attr.sample_regs_user = is_x86_64 ? x86::sampled_general_registers : 0;
    if (is_x86_64 && options.call_graph != CallChains::dwarf) {
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = options.short_stack_bytes;
    }
    return attr;
}

PlannedEvent timer_event(Id stream, std::uint64_t period, std::uint64_t sample_cost, const SamplingOptions& options,
                         const SystemRoot& root) {
    perf_event_attr attr = timer_attr(options);
    attr.sample_period = period;
    return {attr,
            cpus_to_sample(options, root),
            {.stream = stream,
             .source = Source::timer,
             .has_x86_registers = true,
             .has_short_stack = options.call_graph != CallChains::dwarf},
            {.id = stream,
             .source = Source::timer,
             .unit = Unit::time,
             .event = "task-clock",
             .period = period,
             .sample_cost = sample_cost}};
}

std::uint64_t uneven_period(double frequency) {
    return static_cast<std::uint64_t>(static_cast<double>(second) / frequency) / microsecond * microsecond + 1009;
}

double budgeted_frequency(std::uint64_t sample_cost, double budget, const SystemRoot& root) {
    // Room for the recorder's own work, which may share the program's core.
    constexpr double margin = 1.2;
    constexpr double most_that_is_useful = 10'000;
    const double frequency = budget * static_cast<double>(second) / (margin * static_cast<double>(sample_cost));
    return std::max(std::min({frequency, most_that_is_useful, static_cast<double>(max_frequency(root)) / 2}), 1.0);
}

SourcePlan plan_timer(const Host& host, const SamplingOptions& options) {
    constexpr std::uint64_t shortest_period = 10 * microsecond;
    if (!is_x86_64) {
        throw Unavailable("the timer finds addresses only in x86-64 code");
    }
    if (options.period != 0 && options.period < shortest_period) {
        throw Error("-c {} is too short for the timer, whose period is in nanoseconds and at least {}; try -c 1ms, or "
                    "--source faults",
                    options.period, shortest_period);
    }
    check_frequency(options.frequency, host.root);
    const std::uint64_t cost = measure_interrupt_cost(host, timer_attr(options));
    std::uint64_t period = options.period;
    if (period == 0) {
        period = options.frequency != 0 ? std::max(second / options.frequency, shortest_period)
                                        : uneven_period(budgeted_frequency(cost, options.budget, host.root));
    }
    const double frequency = ratio(second, period);
    return {Source::timer,
            {timer_event(1, period, cost, options, host.root)},
            frequency,
            fmt::format("{:.0f} Hz", frequency)};
}

SourcePlan plan_faults(const Host& host, const SamplingOptions& options) {
    check_frequency(options.frequency, host.root);
    perf_event_attr attr = sampling_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, options);
    attr.sample_type |= PERF_SAMPLE_ADDR;
    attr.sample_regs_user |= is_x86_64 ? x86::sampled_string_pointers : 0;
    const FaultCosts costs = measure_fault_costs(host, attr);
    Stream stream{.id = 1,
                  .source = Source::faults,
                  .event = "page-faults",
                  .frequency = options.frequency,
                  .sample_cost = costs.sample,
                  .page_bytes = static_cast<std::uint32_t>(page_size())};
    SourcePlan plan{Source::faults};
    if (options.frequency != 0) {
        attr.freq = 1;
        attr.sample_freq = options.frequency;
        attr.sample_type |= PERF_SAMPLE_PERIOD;
        plan.rate = fmt::format("{} Hz", options.frequency);
    } else {
        // Within the budget even if the program does nothing but fault. Odd, so that arrays
        // which are filled together take turns.
        const auto budgeted =
            static_cast<std::uint64_t>(std::ceil(ratio(costs.sample, costs.fault) / options.budget)) | 1;
        stream.period = attr.sample_period = options.period != 0 ? options.period : budgeted;
        plan.rate = stream.period == 1 ? "every fault" : fmt::format("one fault in {}", stream.period);
    }
    // In frequency mode the kernel starts with every fault, too.
    plan.samples_per_second = ratio(second, costs.fault * std::max<std::uint64_t>(stream.period, 1));
    plan.events = {
        {attr,
         cpus_to_sample(options, host.root),
         {.stream = 1, .source = Source::faults, .has_x86_registers = is_x86_64, .has_arm_stack_pointer = is_arm64},
         stream}};
    return plan;
}

} // namespace memsample
