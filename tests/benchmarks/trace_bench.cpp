#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "stats/tally.hpp"
#include "support/cachegrind.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>

namespace memsample::test {
namespace {

Words record_with(const Bench& bench, const Words& options) {
    return Words{bench.memsample, "record", "-q", "-o", "run.msample"} + options + Words{"--"};
}

nlohmann::json view_of(const Bench& bench, const Words& options) {
    return nlohmann::json::parse(
        bench.must_run(Words{bench.memsample, "report", "run.msample", "--format", "json"} + options).out);
}

/// The powers of two from 4 KiB to 32 MiB.
std::vector<Share> miss_ratios(const Bench& bench) {
    std::vector<Share> ratios;
    for (const nlohmann::json curve = view_of(bench, {"--view", "reuse"}); const auto& row : curve["rows"]) {
        if (const auto size = row["cache_bytes"].get<std::uint64_t>(); std::has_single_bit(size) && size <= 32 * mib) {
            ratios.push_back({row["miss_ratio"], row["miss_ratio_low"], row["miss_ratio_high"]});
        }
    }
    return ratios;
}

/// By function.
std::map<std::string, double> accesses_of(const Bench& bench) {
    std::map<std::string, double> accesses;
    for (const nlohmann::json code = view_of(bench, {"--view", "code", "--by", "function"});
         const auto& row : code["rows"]) {
        accesses[row["label"]] += row["accesses"].is_null() ? 0 : row["accesses"].get<double>();
    }
    return accesses;
}

/// What bursts count over what the trace does, for each function with 5% of the accesses.
std::vector<double> count_ratios(std::map<std::string, double> estimated, const std::map<std::string, double>& truth) {
    double all = 0;
    for (const auto& [function, accesses] : truth) {
        all += accesses;
    }
    std::vector<double> ratios;
    for (const auto& [function, accesses] : truth) {
        if (accesses >= 0.05 * all) {
            ratios.push_back(estimated[function] / accesses);
        }
    }
    return ratios;
}

/// Under Valgrind, glibc fills memory with vectors. Its `rep stosb` would count as an access for each byte.
Words without_strings() {
    return {"env",
            "GLIBC_TUNABLES=glibc.cpu.x86_rep_stosb_threshold=0xfffffff:glibc.cpu.x86_rep_movsb_threshold=0xfffffff"};
}

struct Errors {
    std::vector<double> absolute;
    std::vector<double> relative; ///< where the truth is above 0.002
    std::vector<double> widths;
    std::size_t covered = 0;

    void add(const Share& measured, double truth) {
        absolute.push_back(std::abs(measured.value - truth));
        if (truth > 0.002) {
            relative.push_back(absolute.back() / truth);
        }
        widths.push_back(measured.high - measured.low);
        covered += measured.low <= truth && truth <= measured.high ? 1 : 0;
    }
    static double mean(const std::vector<double>& values) {
        return ratio(std::accumulate(values.begin(), values.end(), 0.0), values.size());
    }
    static std::string text(const std::vector<double>& values) {
        return fmt::format("mean {:.4f}, worst {:.4f}", mean(values), std::ranges::max(values));
    }
};

} // namespace

void bench_selective_trace(const Bench& bench) {
    const Words command{built("tests/workloads/reuse"), "tenth"};
    const auto runs = run_interleaved(bench,
                                      {command, record_with(bench, {"--trace"}) + command,
                                       record_with(bench, {"--trace-function", "gather"}) + command},
                                      bench.rounds);
    std::vector<double> shares;
    shares.reserve(runs[0].size());
    for (std::size_t round = 0; round < runs[0].size(); ++round) {
        shares.push_back((runs[2][round].seconds - runs[0][round].seconds) /
                         (runs[1][round].seconds - runs[0][round].seconds));
    }
    std::cout << fmt::format("--trace {}, --trace-function {} times native\n",
                             ratio_text(time_ratios(runs[1], runs[0])), ratio_text(time_ratios(runs[2], runs[0])));
    print_target("time added by tracing a tenth, over that added by all", ratio_text(shares), "at most 0.5",
                 mean_ratio(shares).value <= 0.5);
}

void bench_many_threads(const Bench& bench) {
    // A scenario ends with the status 3.
    const auto traced = [&](const std::string& scenario) {
        return record_with(bench, {"--trace"}) +
               Words{"sh", "-c", R"("$0" "$1"; [ $? = 3 ])", built("tests/workloads/scenarios"), scenario};
    };
    const auto runs = run_interleaved(bench, {traced("busy_pair"), traced("busy_crowd")}, bench.rounds);
    const std::vector<double> ratios = time_ratios(runs[1], runs[0]);
    print_target("a trace of 150 million stores in 3,000 threads, over one in 2", ratio_text(ratios), "under 10",
                 mean_ratio(ratios).value < 10);
}

void bench_reuse_accuracy(const Bench& bench) {
    Errors all;
    std::vector<double> all_counts;
    for (const SuiteProgram& program : prepare_suite(bench)) {
        const double native = bench.must_run(program.command).seconds;
        const double traced = bench.must_run(record_with(bench, {"--trace"}) + program.command).seconds;
        const std::uint64_t bytes = fs::file_size(bench.folder / "run.msample");
        const std::vector<Share> truth = miss_ratios(bench);
        const std::map<std::string, double> true_accesses = accesses_of(bench);
        fs::remove(bench.folder / "run.msample");
        Errors own;
        std::vector<double> counts;
        for (int round = 0; round < bench.rounds; ++round) {
            // A trace names the interpreter's functions, and the counts are compared by name.
            bench.must_run(record_with(bench, {"--reuse", "--python", "off"}) + program.command);
            const std::vector<Share> measured = miss_ratios(bench);
            std::ranges::copy(count_ratios(accesses_of(bench), true_accesses), std::back_inserter(counts));
            for (std::size_t size = 0; size < truth.size(); ++size) {
                own.add(measured.at(size), truth[size].value);
                all.add(measured.at(size), truth[size].value);
            }
        }
        std::cout << fmt::format("{:9} trace {:.0f}x, {}; error {}; relative {}; covered {}", program.name,
                                 traced / native, format_size(bytes), Errors::text(own.absolute),
                                 Errors::text(own.relative), format_percent(ratio(own.covered, own.widths.size())))
                  << fmt::format("; counts {:.2f} to {:.2f}, median {:.2f}", std::ranges::min(counts),
                                 std::ranges::max(counts), median(counts))
                  << std::endl;
        all_counts.insert(all_counts.end(), counts.begin(), counts.end());
    }
    const auto near = std::ranges::count_if(all_counts, [](double counted) { return std::abs(counted - 1) <= 0.2; });
    print_target("functions that bursts count within 20%", fmt::format("{} of {}", near, all_counts.size()), "all",
                 near == std::ssize(all_counts));
    print_target("error of --reuse against the full trace", Errors::text(all.absolute), "at most 0.02",
                 std::ranges::max(all.absolute) <= 0.02);
    print_target("relative error above 0.002", Errors::text(all.relative), "at most 0.25",
                 std::ranges::max(all.relative) <= 0.25);
    print_target("points whose band covers the truth", format_percent(ratio(all.covered, all.widths.size())), "95%",
                 ratio(all.covered, all.widths.size()) >= 0.95);
    print_target("median width of the band", fmt::format("{:.4f}", median(all.widths)), "under 0.05",
                 median(all.widths) < 0.05);
}

void bench_set_misses(const Bench& bench) {
    prepare_suite(bench);
    write_file(bench.folder / "tiny.txt", read_file(bench.folder / "small.txt").substr(0, mib));
    for (const Words& command : {Words{"xz", "-3", "-T1", "-kf", "tiny.txt"}, Words{"gzip", "-9", "-kf", "tiny.txt"},
                                 Words{"bzip2", "-kf", "tiny.txt"}}) {
        bench.must_run(without_strings() + record_with(bench, {"--trace"}) + command);
        for (const auto& [size, ways] : {std::pair(32 * kib, 8U), std::pair(128 * kib, 4U)}) {
            double ours = 0;
            const Words options{"--view", "code", "--by", "module", "--cache", fmt::format("{}:{}", size, ways)};
            for (const nlohmann::json code = view_of(bench, options); const auto& row : code["rows"]) {
                ours += row["misses"].get<double>();
            }
            const DataCounts theirs = cachegrind_data_counts(command, size, {bench.folder.path()}, ways);
            const double error = ours / (theirs.accesses * theirs.miss_ratio) - 1;
            print_target(fmt::format("{}'s misses in {}, {}-way, against Cachegrind's", command.front(),
                                     format_size(size), ways),
                         fmt::format("{:+.2f}%", 100 * error), "within 2%", std::abs(error) <= 0.02);
        }
    }
}

void bench_cachegrind(const Bench& bench) {
    prepare_suite(bench);
    // Cachegrind searches a fully associative cache line by line, so the input is small.
    write_file(bench.folder / "tiny.txt", read_file(bench.folder / "small.txt").substr(0, 512 * kib));
    const Words command{"xz", "-3", "-T1", "-kf", "tiny.txt"};
    bench.must_run(without_strings() + record_with(bench, {"--trace"}) + command);
    const std::vector<Share> ours = miss_ratios(bench);
    for (const unsigned doublings : {0, 3, 6}) {
        const std::uint64_t size = 4 * kib << doublings;
        const double theirs = cachegrind_data_counts(command, size, {bench.folder.path()}).miss_ratio;
        print_target(fmt::format("xz's miss ratio at {}, and Cachegrind's", format_size(size)),
                     fmt::format("{:.5f}, {:.5f}", ours.at(doublings).value, theirs), "within 0.005",
                     std::abs(ours.at(doublings).value - theirs) <= 0.005);
    }
}

} // namespace memsample::test
