#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <iostream>
#include <thread>

namespace memsample::test {

void bench_start_up(const Bench& bench) {
    // `ls` has samples in libc, whose debug info is read where it is installed.
    for (const Words& command : {Words{"true"}, Words{"ls", "-lR", source("core")}}) {
        std::vector<double> added;
        for (int round = 0; round < 3 * bench.rounds; ++round) {
            // The kernel takes longer over the first event after a quiet second.
            std::this_thread::sleep_for(std::chrono::milliseconds(1200));
            const double recorded =
                bench.must_run(Words{bench.memsample, "record", "-q", "-o", "run.msample"} + command).seconds;
            added.push_back(recorded - bench.must_run(command).seconds);
        }
        print_target("start-up plus finish, for " + command.front(), format_seconds(median(added)), "under 100 ms",
                     median(added) < 0.1);
    }
}

void bench_file_size(const Bench& bench) {
    std::vector<SuiteProgram> programs = prepare_suite(bench);
    programs.push_back({"random gather", {built("tests/workloads/kernels"), "5", "gather"}});
    for (const SuiteProgram& program : programs) {
        // Repeated at the default rate, since small chunks and names weigh more there than at a high one.
        const Words repeated{"sh", "-c", "i=$0; while [ $((i -= 1)) -ge 0 ]; do \"$@\" >/dev/null; done"};
        double samples = 0;
        for (int repeats = 1; samples < 100'000; repeats = static_cast<int>(repeats * 110'000 / samples) + 1) {
            bench.must_run(Words{bench.memsample, "record", "-q", "-o", "run.msample", "--heap", "off"} + repeated +
                           Words{std::to_string(repeats)} + program.command);
            samples = bench.summary_field("run.msample", "samples");
        }
        const double bytes = bench.summary_field("run.msample", "file_bytes") / samples;
        print_target(fmt::format("bytes a sample, {} ({:.0f} samples)", program.name, samples),
                     fmt::format("{:.2f}", bytes), "at most 8", bytes <= 8);
    }
}

void bench_recorder_memory(const Bench& bench) {
    // The program reads its parent's peak, which rusage would mix up with the program's own.
    const std::string script = R"(peak() { awk '/VmHWM/ { print $2 }' /proc/$PPID/status; }
        churn() { i=0; while [ $((i += 1)) -le 5000 ]; do /bin/true; done; "$0" 2 gather chase stream >/dev/null; }
        churn; peak; churn; churn; churn; peak)";
    for (const Words& options : {Words{"-F", "20k"}, Words{"-g"}, Words{"--source", "faults", "-c", "1"}}) {
        const Words peaks = split(bench
                                      .must_run(Words{bench.memsample, "record", "-q", "-o", "run.msample"} + options +
                                                Words{"sh", "-c", script, built("tests/workloads/kernels")})
                                      .out,
                                  '\n');
        const std::uint64_t late = *to_number(peaks.at(1)) * kib;
        print_target("recorder's peak after 5,000 and 20,000 processes, " + options.front(),
                     fmt::format("{}, {}", format_size(*to_number(peaks.at(0)) * kib), format_size(late)),
                     "under 100 MB", late < 100'000'000);
    }
}

} // namespace memsample::test
