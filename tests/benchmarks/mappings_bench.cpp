#include "benchmarks/benchmarks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace memsample::test {

void bench_mappings(const Bench& bench) {
    bench.must_run({"cc", "-O1", "-g", "-I", source("resources/include"),
                    source("tests/workloads/heap/many_mappings.c"), "-o", "many_mappings", "-ldl"});
    const std::vector<std::tuple<std::string, std::string, std::string>> programs{
        {"100,000 adjacent mappings", "descending", "100000"},
        {"the same, upwards", "ascending", "100000"},
        {"the same, in no order", "scattered", "100000"},
        {"the same, then 300 forks", "forking", "100000"},
        {"100,000 splits by mprotect", "splitting", "100000"},
        {"100,000 named ranges", "named", "100000"},
        {"40,000 large blocks", "blocks", "40000"}};
    for (const auto& [name, kind, count] : programs) {
        for (const std::string heap : {"sampled", "off"}) {
            std::vector<double> seconds;
            for (int round = 0; round < bench.rounds; ++round) {
                bench.must_run({bench.memsample, "record", "-q", "-o", "run.msample", "--heap", heap, "--",
                                "./many_mappings", kind, count});
                seconds.push_back(bench.summary_field("run.msample", "recorder_cpu_s"));
            }
            print_target(fmt::format("{}, --heap {}", name, heap), format_seconds(median(seconds)),
                         "under 2 s of the recorder's CPU", median(seconds) < 2);
        }
    }
}

} // namespace memsample::test
