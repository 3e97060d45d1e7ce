#include "benchmarks/benchmarks.hpp"
#include "support/large_session.hpp"
#include "support/units.hpp"

namespace memsample::test {

void bench_report_scaling(const Bench& bench) {
    SessionBuilder small;
    SessionBuilder large;
    write_large_session(small, 10'000'000);
    write_large_session(large, 100'000'000);
    const auto runs = run_interleaved(
        bench, {{bench.memsample, "report", small.path()}, {bench.memsample, "report", large.path()}}, bench.rounds);
    const std::vector<double> ratios = time_ratios(runs[1], runs[0]);
    print_target(fmt::format("report on 100 million samples ({}) against 10", format_seconds(runs[1][0].seconds)),
                 ratio_text(ratios), "at most 10", mean_ratio(ratios).value <= 10);
    print_target("its peak memory on each", format_size(runs[0][0].peak_rss) + ", " + format_size(runs[1][0].peak_rss),
                 "at most 10 times", runs[1][0].peak_rss <= 10 * runs[0][0].peak_rss);
}

} // namespace memsample::test
