#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "locality/approximator.hpp"
#include "store/output_file.hpp"
#include "store/schema.hpp"
#include "support/expanded_tree.hpp"
#include "support/traces.hpp"

#include <nlohmann/json.hpp>

#include <chrono>
#include <cmath>
#include <iostream>

namespace memsample::test {
namespace {

constexpr std::size_t window_accesses = 20'000'000;

Words long_run(const Words& arguments) {
    return Words{built("tests/workloads/long_runs")} + arguments;
}

Words trace_into(const Bench& bench, const std::string& file, const Words& options = {}) {
    return Words{bench.memsample, "record", "-q", "-o", file, "--trace"} + options + Words{"--"};
}

template <class Work> double seconds_of(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The first 20 million accesses of a recording, as a session of their own.
class TraceWindow {
public:
    TraceWindow(const Bench& bench, const Words& command, const Words& options, Reduction reduction = Reduction::none)
        : path_(bench.folder / fmt::format("{}.msample", name_of(reduction))) {
        if (!command.empty()) {
            bench.must_run(trace_into(bench, "whole.msample", options) + command);
        }
        const Session whole(File::open(bench.folder / "whole.msample"), "whole");
        SiteAccesses sites(whole.tables().sites.size());
        for (const Site& site : whole.tables().sites) {
            sites[site.id] = {site.size, site.role};
        }
        ChunkWriter writer(create_session_file(path_), no_size_limit);
        Approximator approximator;
        for (const ChunkEntry& entry : whole.file().chunks()) {
            Chunk chunk{entry, whole.file().read_payload(entry)};
            if (entry.kind == ChunkKind::accesses && rows_ < window_accesses) {
                chunk = reduction == Reduction::approximate ? approximator.reduce(chunk, sites) : chunk;
                rows_ += entry.rows;
                bytes_ += chunk_header_size + chunk.payload.size();
            } else if (holds_samples(entry.kind)) {
                continue;
            } else if (entry.kind == ChunkKind::streams) {
                std::vector<Stream> streams = decode_records<Stream>(chunk.payload, entry.rows);
                std::ranges::for_each(streams, [&](Stream& stream) { stream.reduction = reduction; });
                chunk.payload = encode_records<Stream>(streams);
            }
            writer.append(chunk.entry, chunk.payload);
        }
        writer.close();
        if (rows_ < window_accesses) {
            throw Error("only {} accesses were traced", rows_);
        }
    }

    std::unique_ptr<Profile> open() const { return std::make_unique<Profile>(File::open(path_), path_); }
    double bytes_each() const { return ratio(bytes_, rows_); }

private:
    std::string path_;
    std::uint64_t rows_ = 0;
    std::uint64_t bytes_ = 0;
};

/// From the middle of the run.
Words suite_window() {
    return {"-D", "1s", "--duration", "2.5s"};
}

double zstd_bytes_each(const Bench& bench, const Accesses& accesses) {
    Bytes raw;
    for (const TracedAccess& access : accesses) {
        append_value(raw, access.address);
    }
    write_file(bench.folder / "raw", as_text(raw));
    bench.must_run({"zstd", "-3", "-qf", "raw"});
    return ratio(fs::file_size(bench.folder / "raw.zst"), accesses.size());
}

struct Sizes {
    double lossless = 0;
    double zstd = 0;
    double approximate = 0;
    double error = 0;
};

Sizes measure_sizes(const Bench& bench, const std::string& name, const Words& command, const Words& options) {
    const TraceWindow exact(bench, command, options);
    const TraceWindow approximate(bench, {}, {}, Reduction::approximate);
    const Accesses accesses = read_trace(*exact.open());
    const Sizes sizes{exact.bytes_each(), zstd_bytes_each(bench, accesses), approximate.bytes_each(),
                      largest_difference(simulate_lru(accesses), simulate_lru(read_trace(*approximate.open())))};
    std::cout << fmt::format("{:9} {:9.4f} {:9.4f} {:12.4f} {:8.1f}x {:10.4f}", name, sizes.lossless, sizes.zstd,
                             sizes.approximate, sizes.lossless / sizes.approximate, sizes.error)
              << std::endl;
    return sizes;
}

std::vector<double> curve_of(const Bench& bench, const std::string& file) {
    std::vector<double> ratios;
    const auto curve = nlohmann::json::parse(
        bench.must_run({bench.memsample, "report", file, "--view", "reuse", "--format", "json"}).out);
    std::ranges::transform(curve["rows"], std::back_inserter(ratios),
                           [](const auto& row) { return row["miss_ratio"].template get<double>(); });
    return ratios;
}

double compare_trees(const std::string& name, const Profile& profile) {
    std::optional<CallTree> tree;
    std::vector<CallPath> paths;
    const double building = seconds_of([&] { tree.emplace(profile, 0, Selection{}, Job()); });
    const double query = seconds_of([&] { paths = total_paths(*tree, profile, {}, {}); });
    const ExpandedTree expanded(profile);
    ExpandedTree::ByPath truth;
    const double expanded_query = seconds_of([&] { truth = expanded.totals(); });
    std::cout << fmt::format("{:9} {:>11} {:>9} {:>9} {:>9} {:>9} {:>9} {:>9}  {}", name, format_count(tree->calls()),
                             format_size(expanded.bytes()), format_size(tree->bytes()),
                             format_size(CallTree(profile, 0.05, {}, {}).bytes()), format_seconds(building),
                             format_seconds(query), format_seconds(expanded_query),
                             truth == ExpandedTree::totals_of(*tree, paths) ? "same" : "DIFFERENT")
              << std::endl;
    return ratio(expanded.bytes(), tree->bytes());
}

} // namespace

void bench_trace_size(const Bench& bench) {
    std::cout << fmt::format("{:9} {:>9} {:>9} {:>12} {:>9} {:>10}\n", "B/access", "lossless", "zstd -3", "approximate",
                             "smaller", "LRU error");
    const double regular = std::max(measure_sizes(bench, "stencil", long_run({"stencil", "30"}), {}).lossless,
                                    measure_sizes(bench, "matrix", long_run({"matrix", "250"}), {}).lossless);
    const Sizes gather = measure_sizes(bench, "gather", long_run({"gather", "8000000"}), {});
    Sizes logs{.error = gather.error};
    const std::vector<SuiteProgram> suite = prepare_suite(bench);
    for (const SuiteProgram& program : suite) {
        const Sizes sizes = measure_sizes(bench, program.name, program.command, suite_window());
        logs = {logs.lossless + std::log(sizes.lossless), logs.zstd + std::log(sizes.zstd),
                logs.approximate + std::log(sizes.approximate), std::max(logs.error, sizes.error)};
    }
    const auto mean = [&](double sum) { return std::exp(ratio(sum, suite.size())); };
    const auto text = [](double value) { return fmt::format("{:.4g}", value); };
    print_target("bytes an access, stencil and matrix", text(regular), "under 0.01", regular < 0.01);
    print_target("bytes an access, suite", text(mean(logs.lossless)), "at most 0.25", mean(logs.lossless) <= 0.25);
    print_target("against zstd -3, suite", text(mean(logs.lossless - logs.zstd)), "at most 0.5",
                 mean(logs.lossless - logs.zstd) <= 0.5);
    print_target("approximate, times smaller on the gather", text(gather.lossless / gather.approximate), "at least 30",
                 gather.lossless >= 30 * gather.approximate);
    std::cout << "approximate, times smaller on the suite: " << text(mean(logs.lossless - logs.approximate)) << '\n';
    print_target("largest error of a regenerated miss ratio", text(logs.error), "at most 0.02", logs.error <= 0.02);
}

void bench_representative(const Bench& bench) {
    const Words solver = long_run({"solver", "2000", "250000", "0"});
    const auto runs =
        run_interleaved(bench, {solver, trace_into(bench, "few.msample", {"--representative"}) + solver}, bench.rounds);
    bench.must_run(trace_into(bench, "all.msample") + solver);
    const std::uint64_t few = fs::file_size(bench.folder / "few.msample");
    const std::uint64_t all = fs::file_size(bench.folder / "all.msample");
    const double error = largest_difference(curve_of(bench, "all.msample"), curve_of(bench, "few.msample"));
    const std::vector<double> slowdowns = time_ratios(runs[1], runs[0]);
    std::cout << fmt::format("an iteration takes {}; {} against {}\n", format_seconds(runs[0][0].seconds / 2000),
                             format_size(few), format_size(all));
    print_target("times smaller than the full trace", fmt::format("{:.0f}", ratio(all, few)), "at least 100",
                 all >= 100 * few);
    print_target("against native", ratio_text(slowdowns), "under 1.5", mean_ratio(slowdowns).value < 1.5);
    print_target("largest error of the curve", fmt::format("{:.4f}", error), "at most 0.02", error <= 0.02);
}

void bench_call_tree(const Bench& bench) {
    std::cout << fmt::format("{:9} {:>11} {:>9} {:>9} {:>9} {:>9} {:>9} {:>9}  {}\n", "", "calls", "expanded", "shared",
                             "within 5%", "building", "query", "expanded", "answers");
    const double smaller = compare_trees("iterative", *TraceWindow(bench, long_run({"calls", "4000"}), {}).open());
    for (const SuiteProgram& program : prepare_suite(bench)) {
        compare_trees(program.name, *TraceWindow(bench, program.command, suite_window()).open());
    }
    print_target("times less memory, on the iterative program", fmt::format("{:.0f}", smaller), "at least 100",
                 smaller >= 100);
}

} // namespace memsample::test
