#include "benchmarks/benchmarks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <iostream>

namespace memsample::test {
namespace {

Words record_heap(const Bench& bench, const std::string& mode) {
    return {bench.memsample, "record", "-q", "-o", "run.msample", "--heap", mode, "--"};
}

/// With its own allocator off, Python calls malloc for every object. It prints its peak memory in KiB.
const Words allocating_python{"/usr/bin/python3", "-c", R"(
import json
rows = [{"id": i, "tags": [str(i * k) for k in range(5)]} for i in range(150000)]
for _ in range(5):
    rows = json.loads(json.dumps(rows))
print([line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")][0]))"};

double printed_peak(const Result& result) {
    for (const std::string& line : split(result.out, '\n')) {
        if (const auto number = to_number(line)) {
            return static_cast<double>(*number);
        }
    }
    throw Error("the program printed no peak");
}

} // namespace

void bench_heap(const Bench& bench) {
    const Words plain_malloc{"env", "PYTHONMALLOC=malloc"};
    const auto runs = run_interleaved(bench,
                                      {plain_malloc + record_heap(bench, "off") + allocating_python,
                                       plain_malloc + record_heap(bench, "sampled") + allocating_python,
                                       plain_malloc + allocating_python,
                                       plain_malloc + Words{"heaptrack", "-o", "heaptrack"} + allocating_python},
                                      bench.rounds);
    const std::vector<double> time = time_ratios(runs[1], runs[0]);
    const double memory = printed_peak(runs[1][0]) / printed_peak(runs[0][0]);
    print_target("heap sampling on python3, against --heap off", ratio_text(time), "under 1.10",
                 mean_ratio(time).value < 1.1);
    print_target("its peak memory", fmt::format("{:.3f}", memory), "under 1.10", memory < 1.1);
    std::cout << fmt::format("heaptrack against native: {} in time, {:.3f} in the program's memory\n",
                             ratio_text(time_ratios(runs[3], runs[2])),
                             printed_peak(runs[3][0]) / printed_peak(runs[2][0]));

    const auto loop = [](const char* threads) {
        return Words{built("tests/workloads/blocks"), "threads", threads, "150000000"};
    };
    const auto loops =
        run_interleaved(bench,
                        {record_heap(bench, "off") + loop("1"), record_heap(bench, "sampled") + loop("1"),
                         record_heap(bench, "off") + loop("2"), record_heap(bench, "sampled") + loop("2")},
                        bench.rounds);
    const std::vector<double> alone = time_ratios(loops[1], loops[0]);
    const std::vector<double> together = time_ratios(loops[3], loops[2]);
    print_target("a bare malloc loop in one thread, and in two", ratio_text(alone) + ", " + ratio_text(together),
                 "the second at most 1.3 times the first", mean_ratio(together).value <= 1.3 * mean_ratio(alone).value);
}

} // namespace memsample::test
