#include "sources/hardware.hpp"
#include "sources/software.hpp"

namespace memsample {
namespace {

/// Older kernels refuse all but multiples of 16, and newer ones anything under 144.
std::uint64_t acceptable_period(std::uint64_t period) {
    return std::max<std::uint64_t>(period / 16 * 16, 144);
}

} // namespace

SourcePlan plan_ibs(const SystemRoot& root, const SamplingOptions& options, const KernelFacts& facts) {
    const auto pmu = Pmu::find(root, "ibs_op");
    if (!pmu) {
        throw Unavailable("{}", why_missing("IBS", root));
    }
    check_frequency(options.frequency, root);
    const bool can_exclude = pmu->has_field("swfilt");
    const bool hardware_threshold = pmu->capability("ldlat") == 1 && options.min_latency >= 128 &&
                                    options.min_latency <= 2048 && options.min_latency % 128 == 0;
    std::vector<std::string> terms;
    if (pmu->has_field("cnt_ctl")) {
        // Counting operations, not cycles, makes a sample stand for a number of accesses.
        terms.emplace_back("cnt_ctl=1");
    }
    if (can_exclude) {
        terms.emplace_back("swfilt=1");
    }
    if (hardware_threshold) {
        terms.push_back(fmt::format("ldlat={}", options.min_latency));
    }
    PlannedEvent event{memory_attr(*pmu, pmu->encode(join(terms, ",")), root, options), cpus_to_sample(options, root)};
    event.attr.exclude_kernel = can_exclude ? 1 : 0;
    event.attr.exclude_hv = 0;
    // Before Linux 6.2, IBS can't follow a task. It then samples whole CPUs, and the rest is dropped.
    event.role = {.stream = 1,
                  .source = Source::ibs,
                  .only_accesses = true,
                  .only_user_space = true,
                  .samples_whole_cpu = !root.kernel_is_at_least(6, 2),
                  .has_x86_registers = true,
                  .min_latency = options.min_latency};
    event.attr.inherit = event.role.samples_whole_cpu ? 0 : 1;

    const std::uint64_t cost = facts.interrupt_cost();
    const std::uint64_t period = options.period != 0 ? acceptable_period(options.period) : 0;
    const std::uint64_t frequency = period != 0 ? 0
                                    : options.frequency != 0
                                        ? options.frequency
                                        : static_cast<std::uint64_t>(budgeted_frequency(cost, options.budget, root));
    event.attr.freq = period == 0 ? 1 : 0;
    event.attr.sample_period = period != 0 ? period : frequency;
    event.stream = {1, Source::ibs, Unit::accesses, "ibs_op", period, frequency, cost, options.min_latency};
    return {Source::ibs,
            {event},
            static_cast<double>(period != 0 ? max_frequency(root) : frequency),
            period != 0 ? fmt::format("one in {} operations", period) : fmt::format("{} Hz", frequency)};
}

} // namespace memsample
