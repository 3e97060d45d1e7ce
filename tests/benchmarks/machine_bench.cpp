#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "support/rank_files.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

namespace memsample::test {
namespace {

double resident_bytes_of(pid_t pid) {
    double size = 0;
    double pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", pid)) >> size >> pages;
    return pages * 4 * kib;
}

} // namespace

void bench_system_wide(const Bench& bench) {
    const auto seconds_while_recording = [&](const Words& command) {
        Subprocess recorder({bench.memsample, "record", "-a", "-o", "system.msample"}, {bench.folder.path()});
        eventually([&] { return recorder.err().find("sampling all") != std::string::npos; });
        const double seconds = bench.must_run(command).seconds;
        ::kill(recorder.pid(), SIGINT);
        if (const Result result = recorder.wait(); result.status != 0) {
            throw Error("{}", result.err);
        }
        return seconds;
    };
    bench.must_run({bench.memsample, "record", "-a", "-o", "system.msample", "true"});
    std::vector<double> all;
    for (const SuiteProgram& program : prepare_suite(bench)) {
        std::vector<double> ratios;
        for (int round = 0; round < bench.rounds; ++round) {
            const double before = round % 2 == 0 ? bench.must_run(program.command).seconds : 0;
            const double recorded = seconds_while_recording(program.command);
            ratios.push_back(recorded / (before > 0 ? before : bench.must_run(program.command).seconds));
        }
        std::cout << fmt::format("{:9} {}", program.name, ratio_text(ratios)) << std::endl;
        all.insert(all.end(), ratios.begin(), ratios.end());
    }
    print_target("the suite while the machine is sampled, against native", ratio_text(all), "at most 1.05",
                 mean_ratio(all).value <= 1.05);
}

void bench_continuous(const Bench& bench) {
    constexpr int minutes = 10;
    Subprocess recorder({bench.memsample, "record", "-a", "--switch-output", "10s", "--keep", "6", "-o", "continuous/"},
                        {bench.folder.path()});
    const Subprocess churn({"sh", "-c", R"(while :; do "$0" 2; ls -l / >/dev/null; echo; sleep 0.02; done)",
                            built("tests/workloads/spin")});
    std::vector<double> medians;
    for (int minute = 1; minute <= minutes; ++minute) {
        std::vector<double> looks;
        for (int look = 0; look < 60; ++look) {
            std::this_thread::sleep_for(std::chrono::seconds(1));
            looks.push_back(resident_bytes_of(recorder.pid()));
        }
        medians.push_back(median(looks));
        std::cout << fmt::format("minute {:2}: {} processes so far; the recorder has {} (median), at most {}", minute,
                                 format_count(3 * churn.out().size()),
                                 format_size(static_cast<std::uint64_t>(medians.back())),
                                 format_size(static_cast<std::uint64_t>(std::ranges::max(looks))))
                  << std::endl;
    }
    ::kill(recorder.pid(), SIGINT);
    if (const Result result = recorder.wait(); result.status != 0) {
        throw Error("{}", result.err);
    }
    const double growth = medians.back() / medians[1];
    print_target("the recorder's memory in the last minute, against the second", fmt::format("{:.2f}", growth),
                 "at most 1.1", growth <= 1.1);
}

void bench_ranks(const Bench& bench) {
    constexpr std::uint32_t odd_rank = 77;
    std::vector<Words> commands;
    for (const std::uint32_t ranks : {100, 1000}) {
        const std::string folder = bench.folder / fmt::format("{}-ranks", ranks);
        for (std::uint32_t rank = 0; rank < ranks; ++rank) {
            RankFile file{rank, ranks, fmt::format("node{}", rank / 64), rank / 64 * second};
            for (int function = 1; function <= 200; ++function) {
                file.work.emplace_back(fmt::format("f{}", function),
                                       rank == odd_rank && function == 9 ? 6000 : 1700.0 / function);
            }
            file.write(folder);
        }
        commands.push_back({bench.memsample, "report", folder, "--view", "ranks", "--format", "json", "--top", "2"});
    }
    commands.push_back({bench.memsample, "report", bench.folder / "1000-ranks"});
    const auto runs = run_interleaved(bench, commands, bench.rounds);
    const Result& large = runs[1].front();
    const nlohmann::json rows = nlohmann::json::parse(large.out)["rows"];
    const std::vector<double> ratios = time_ratios(runs[1], runs[0]);
    print_target("1,000 ranks of 10,000 samples, opened and clustered",
                 format_seconds(large.seconds) + ", " + format_size(large.peak_rss), "at most 4 s", large.seconds <= 4);
    const Result& screen = runs[2].front();
    print_target("their first screen", format_seconds(screen.seconds) + ", " + format_size(screen.peak_rss),
                 "at most 4 s", screen.seconds <= 4);
    print_target("time for 1,000 ranks against 100", ratio_text(ratios), "at most 15", mean_ratio(ratios).value <= 15);
    print_target("the outlier", rows[0]["rank"].dump(), std::to_string(odd_rank) + " alone",
                 rows[0]["rank"] == odd_rank && rows[0]["outlier"] == true && rows[1]["outlier"] == false);
}

} // namespace memsample::test
