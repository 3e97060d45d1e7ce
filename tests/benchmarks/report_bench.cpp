#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "report/views.hpp"
#include "support/large_session.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>

namespace memsample::test {
namespace {

double median_seconds(const std::vector<Result>& runs) {
    std::vector<double> seconds;
    std::ranges::transform(runs, std::back_inserter(seconds), &Result::seconds);
    return median(seconds);
}

} // namespace

void bench_report_scaling(const Bench& bench) {
    SessionBuilder small;
    SessionBuilder large;
    write_large_session(small, 10'000'000);
    write_large_session(large, 100'000'000);
    const auto runs = run_interleaved(
        bench, {{bench.memsample, "report", small.path()}, {bench.memsample, "report", large.path()}}, bench.rounds);
    const std::vector<double> ratios = time_ratios(runs[1], runs[0]);
    const double seconds = median_seconds(runs[1]);
    print_target("report on 100 million samples", format_seconds(seconds), "at most 5 s", seconds <= 5);
    print_target("against 10 million", ratio_text(ratios), "at most 10", mean_ratio(ratios).value <= 10);
    print_target("its peak memory on each", format_size(runs[0][0].peak_rss) + ", " + format_size(runs[1][0].peak_rss),
                 "at most 1.5 times", ratio(runs[1][0].peak_rss, runs[0][0].peak_rss) <= 1.5);
}

void bench_trace_views(const Bench& bench) {
    constexpr double most_nanoseconds = 12;
    prepare_suite(bench);
    const Words zstd{"zstd", "-q", "-f", "-9", "--single-thread", "medium.txt", "-o", "/dev/null"};
    bench.must_run(Words{bench.memsample, "record", "--trace", "-o", "zstd.msample"} + zstd);
    const Words report{bench.memsample, "report", "zstd.msample"};
    const Result totals = bench.must_run(report + Words{"--totals", "--source", "trace", "--format", "json"});
    const auto accesses = nlohmann::json::parse(totals.out)["rows"][0]["accesses"].get<std::uint64_t>();

    Words names{"the first screen", "Cachegrind"};
    std::vector<Words> commands{
        report, Words{"valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null"} + zstd};
    for (const View& view : all_views()) {
        // Some views would otherwise prefer the timer's samples.
        commands.push_back(report + Words{"--view", names.emplace_back(view.name), "--source", "trace"});
    }
    const auto runs = run_interleaved(bench, commands, bench.rounds);
    print_target(fmt::format("the totals of {} accesses of zstd", format_count(accesses)),
                 format_seconds(totals.seconds), "under 1 s", totals.seconds < 1);
    const std::vector<double> ratios = time_ratios(runs[0], runs[1]);
    print_target("report against Cachegrind's run", ratio_text(ratios), "under 1", mean_ratio(ratios).high < 1);
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (const double each = ratio(median_seconds(runs[index]) * second, accesses); index != 1) {
            print_target(names[index],
                         fmt::format("{:.1f} ns an access, {}", each, format_size(runs[index][0].peak_rss)),
                         fmt::format("at most {} ns", most_nanoseconds), each <= most_nanoseconds);
        }
    }
}

} // namespace memsample::test
