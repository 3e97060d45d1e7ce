#include "sources/software.hpp"

#include "sources/calibration.hpp"

#include <cmath>

namespace memsample {

perf_event_attr timer_attr(const SamplingOptions& options) {
    perf_event_attr attr = sampling_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, options);
    attr.sample_regs_user = is_x86_64 ? x86::sampled_general_registers : 0;
    return attr;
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
    perf_event_attr attr = timer_attr(options);
    const std::uint64_t cost = measure_interrupt_cost(host, attr);
    if (options.period != 0 || options.frequency != 0) {
        attr.sample_period =
            options.period != 0 ? options.period : std::max(second / options.frequency, shortest_period);
    } else {
        // Not a round number, which could keep step with the program's own timers.
        const double period = static_cast<double>(second) / budgeted_frequency(cost, options.budget, host.root);
        attr.sample_period = static_cast<std::uint64_t>(period) / microsecond * microsecond + 1009;
    }
    const double frequency = ratio(second, attr.sample_period);
    return {Source::timer,
            {{attr,
              cpus_to_sample(options, host.root),
              {.stream = 1, .source = Source::timer, .has_x86_registers = true},
              {.id = 1,
               .source = Source::timer,
               .unit = Unit::time,
               .event = "task-clock",
               .period = attr.sample_period,
               .sample_cost = cost}}},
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
                  .sample_cost = costs.sample};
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
    plan.events = {{attr,
                    cpus_to_sample(options, host.root),
                    {.stream = 1, .source = Source::faults, .has_x86_registers = is_x86_64},
                    stream}};
    return plan;
}

} // namespace memsample
