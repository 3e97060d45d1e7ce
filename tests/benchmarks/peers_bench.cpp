// What each mode costs on the suite, with the tools that do a like job in the same rounds.

#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "support/corpus.hpp"
#include "support/units.hpp"

#include <cmath>
#include <iostream>

namespace memsample::test {
namespace {

struct Contender {
    std::string name;
    Words prefix;
    std::vector<double> ratios; ///< by round: the geometric mean of all programs
    std::vector<double> means;  ///< by program

    /// The rounds of one of so many programs. The programs are fixed, so how they differ is no part of the interval.
    void add(const std::vector<double>& own, std::size_t programs) {
        ratios.resize(own.size(), 1);
        for (std::size_t round = 0; round < own.size(); ++round) {
            ratios[round] *= std::pow(own[round], ratio(1, programs));
        }
        means.push_back(mean_ratio(own).value);
    }
};

Words recording_to(const Bench& bench, const std::string& file, const Words& options) {
    return Words{bench.memsample, "record", "-q", "-o", file} + options + Words{"--"};
}

Words cachegrind_prefix() {
    return {"valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null"};
}

/// Prints a row for each program, and ends it with what `remark` says of the files that its last round left.
void race(const Bench& bench, std::vector<Contender>& contenders, const std::function<std::string()>& remark) {
    std::cout << fmt::format("{:9} {:>8}", "", "native");
    for (const Contender& contender : contenders) {
        std::cout << fmt::format("  {:24}", contender.name);
    }
    std::cout << '\n';
    const std::vector<SuiteProgram> suite = prepare_suite(bench);
    for (const SuiteProgram& program : suite) {
        std::vector<Words> commands{program.command};
        for (const Contender& contender : contenders) {
            commands.push_back(contender.prefix + program.command);
        }
        const auto runs = run_interleaved(bench, commands, bench.rounds);
        std::cout << fmt::format("{:9} {:>8}", program.name, format_seconds(runs[0][0].seconds));
        for (std::size_t index = 0; Contender & contender : contenders) {
            const std::vector<double> ratios = time_ratios(runs[++index], runs[0]);
            contender.add(ratios, suite.size());
            std::cout << fmt::format("  {:24}", ratio_text(ratios));
        }
        std::cout << remark() << std::endl;
    }
}

void print_limit(const Contender& ours, double limit) {
    print_target(ours.name + " against native", ratio_text(ours.ratios), fmt::format("at most {}", limit),
                 mean_ratio(ours.ratios).value <= limit);
}

void print_peer(const Contender& peer, const Contender& ours) {
    print_target(peer.name + " against native", ratio_text(peer.ratios), "more than " + ours.name,
                 mean_ratio(peer.ratios).value > mean_ratio(ours.ratios).value);
}

} // namespace

void bench_overhead(const Bench& bench) {
    bench.must_run(recording_to(bench, "default.msample", {}) + Words{"true"});
    const auto period = static_cast<std::uint64_t>(bench.summary_field("default.msample", "period") * 1e9);
    std::cout << fmt::format("Time against native, at about {:.0f} Hz\n", ratio(second, period));
    std::vector<Contender> contenders{{"default", recording_to(bench, "default.msample", {})},
                                      {"--reuse", recording_to(bench, "reuse.msample", {"--reuse"})},
                                      {"perf record",
                                       {"perf", "record", "-q", "-N", "-o", "perf.data", "-e", "task-clock:u", "-c",
                                        std::to_string(period), "--user-regs", "--"}},
                                      {"heaptrack", {"heaptrack", "-o", "heaptrack"}}};
    double fastest_growth = 0;
    race(bench, contenders, [&] {
        const auto of_reuse = [&](const char* key) { return bench.summary_field("reuse.msample", key); };
        fastest_growth = std::max(fastest_growth, of_reuse("file_bytes") / of_reuse("duration_s"));
        return fmt::format("own estimates {} and {}; --reuse's recorder is busy for {}",
                           format_percent(bench.summary_field("default.msample", "estimated_cost")),
                           format_percent(of_reuse("estimated_cost")),
                           format_percent(of_reuse("recorder_cpu_s") / of_reuse("duration_s")));
    });
    print_limit(contenders[0], 1.04);
    print_limit(contenders[1], 1.05);
    print_peer(contenders[2], contenders[0]);
    print_peer(contenders[3], contenders[0]);
    print_target("the growth of --reuse's file a second, at most",
                 format_size(static_cast<std::uint64_t>(fastest_growth)), "at most 1 MB", fastest_growth <= 1e6);
}

void bench_short_runs(const Bench& bench) {
    constexpr double trial_scale = 0.25;
    const Bench trial{.scale = trial_scale, .programs = bench.programs};
    const std::vector<SuiteProgram> suite = prepare_suite(trial);
    Contender ours{"default"};
    for (const SuiteProgram& program : suite) {
        // Each program gets as much input as takes it about a second.
        const Bench sized{.scale = trial_scale / trial.must_run(program.command).seconds,
                          .programs = {program.command.front().substr(program.command.front().rfind('/') + 1)}};
        const Words command = prepare_suite(sized).front().command;
        const auto runs =
            run_interleaved(sized, {command, recording_to(sized, "run.msample", {}) + command}, bench.rounds);
        const std::vector<double> ratios = time_ratios(runs[1], runs[0]);
        ours.add(ratios, suite.size());
        std::cout << fmt::format("{:9} {:>8}  {}", program.name, format_seconds(runs[0][0].seconds), ratio_text(ratios))
                  << std::endl;
    }
    print_limit(ours, 1.05);
}

void bench_trace_corpus(const Bench& bench) {
    std::cout << fmt::format("{:24}{:>8}  {:>8}{:>12}  {}\n", "", "native", "--trace", "Cachegrind",
                             "--trace over Cachegrind");
    std::vector<double> means;
    for (const CorpusProgram& program : read_corpus()) {
        if (program.kind.empty() || !program.obstacle().empty() ||
            (!bench.programs.empty() && std::ranges::count(bench.programs, program.name) == 0)) {
            continue;
        }
        program.build_in(bench.folder.path());
        for (const bool is_fixed : {false, true}) {
            const Words command = program.command(is_fixed);
            const auto runs = run_interleaved(
                bench,
                {command, recording_to(bench, "trace.msample", {"--trace"}) + command, cachegrind_prefix() + command},
                bench.rounds);
            const std::vector<double> ratios = time_ratios(runs[1], runs[2]);
            means.push_back(mean_ratio(ratios).value);
            std::cout << fmt::format("{:24}{:>8}  {:8.1f}{:12.1f}  {}", program.name + (is_fixed ? ", mended" : ""),
                                     format_seconds(runs[0][0].seconds),
                                     mean_ratio(time_ratios(runs[1], runs[0])).value,
                                     mean_ratio(time_ratios(runs[2], runs[0])).value, ratio_text(ratios))
                      << std::endl;
        }
    }
    const auto faster = std::ranges::count_if(means, [](double mean) { return mean < 1; });
    print_target("programs on which --trace is faster than Cachegrind", fmt::format("{} of {}", faster, means.size()),
                 "all", faster == std::ssize(means));
}

void bench_trace_cost(const Bench& bench) {
    std::vector<Contender> contenders{{"--trace-discard", recording_to(bench, "/dev/null", {"--trace-discard"})},
                                      {"--trace", recording_to(bench, "trace.msample", {"--trace"})},
                                      {"Cachegrind", cachegrind_prefix()},
                                      {"DHAT", {"valgrind", "--tool=dhat", "--dhat-out-file=/dev/null"}}};
    race(bench, contenders, [&] { return format_size(fs::file_size(bench.folder / "trace.msample")); });
    print_limit(contenders[0], 1.7);
    print_limit(contenders[1], 5);
    print_peer(contenders[2], contenders[1]);
    print_peer(contenders[3], contenders[1]);
    double worst = 0;
    for (std::size_t program = 0; program < contenders[1].means.size(); ++program) {
        worst = std::max(worst, contenders[1].means[program] / contenders[2].means[program]);
    }
    print_target("--trace against Cachegrind, on its worst program", fmt::format("{:.2f}", worst), "under 1",
                 worst < 1);
}

} // namespace memsample::test
