#include "benchmarks/benchmarks.hpp"
#include "support/units.hpp"

namespace memsample::test {

void bench_import(const Bench& bench) {
    // A real program's faults, from its allocator's arenas and from large blocks.
    const std::string script =
        "for i in range(30):\n d = {k: str(k) for k in range(1000000)}\n b = bytearray(b'x') * (200 << 20)";
    bench.must_run({"perf", "record", "-q", "-N", "-m", "16M", "-e", "page-faults", "-c", "1", "-d", "-o", "perf.data",
                    "/usr/bin/python3", "-c", script});
    const double import_seconds =
        bench.must_run({bench.memsample, "import", "perf.data", "-o", "imported.msample"}).seconds;
    bench.must_run({"zstd", "-19", "-T0", "-qf", "perf.data"});
    const double samples = bench.summary_field("imported.msample", "samples");
    const auto per_sample = [&](const char* file) {
        return static_cast<double>(fs::file_size(bench.folder / file)) / samples;
    };
    print_target(fmt::format("bytes a sample, {:.0f} imported in {}", samples, format_seconds(import_seconds)),
                 fmt::format("{:.2f}", per_sample("imported.msample")), "at most 6",
                 per_sample("imported.msample") <= 6);
    print_target(fmt::format("the same for zstd -19 of the perf.data (of {:.0f})", per_sample("perf.data")),
                 fmt::format("{:.2f}", per_sample("perf.data.zst")), "more than ours",
                 per_sample("perf.data.zst") > per_sample("imported.msample"));

    const auto runs = run_interleaved(
        bench, {{bench.memsample, "report", "imported.msample"}, {"perf", "report", "--stdio", "-i", "perf.data"}},
        2 * bench.rounds);
    const std::vector<double> speed = time_ratios(runs[1], runs[0]);
    print_target(fmt::format("perf report's time against ours ({})", format_seconds(runs[0].back().seconds)),
                 ratio_text(speed), "at least 10", mean_ratio(speed).value >= 10);
}

} // namespace memsample::test
