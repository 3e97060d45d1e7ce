#include "benchmarks/benchmarks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
    using namespace memsample;
    using namespace memsample::test;
    const std::vector<std::pair<std::string, void (*)(const Bench&)>> benchmarks{
        {"overhead", bench_overhead},
        {"start-up", bench_start_up},
        {"file-size", bench_file_size},
        {"recorder-memory", bench_recorder_memory},
        {"short-runs", bench_short_runs},
        {"trace-cost", bench_trace_cost},
        {"trace-corpus", bench_trace_corpus},
        {"reuse-accuracy", bench_reuse_accuracy},
        {"selective-trace", bench_selective_trace},
        {"cachegrind", bench_cachegrind},
        {"set-misses", bench_set_misses},
        {"diagnosis", bench_diagnosis},
        {"try-gains", bench_try_gains},
        {"try-false-gains", bench_try_false_gains},
        {"try-suite", bench_try_suite},
        {"working-set", bench_working_set},
        {"trace-size", bench_trace_size},
        {"representative", bench_representative},
        {"solver-shapes", bench_solver_shapes},
        {"call-tree", bench_call_tree},
        {"heap", bench_heap},
        {"python", bench_python},
        {"many-threads", bench_many_threads},
        {"mappings", bench_mappings},
        {"system-wide", bench_system_wide},
        {"continuous", bench_continuous},
        {"ranks", bench_ranks},
        {"agreement-size", bench_agreement_size},
        {"agreement-cost", bench_agreement_cost},
        {"report-scaling", bench_report_scaling},
        {"trace-views", bench_trace_views},
        {"import", bench_import},
        {"gui", [](const Bench& bench) { std::cout << bench.must_run({built("bin/memsample-gui-bench")}).out; }},
    };
    Words names;
    for (const auto& [name, function] : benchmarks) {
        names.push_back(name);
    }
    Bench bench;
    Words wanted;
    for (const std::string& word : Words(argv + 1, argv + argc)) {
        if (const auto rounds = to_number(word); rounds >= 2U && rounds <= 1000U) {
            bench.rounds = static_cast<int>(*rounds);
        } else if (std::ranges::count(names, word) > 0) {
            wanted.push_back(word);
        } else if (word.starts_with("--only=")) {
            bench.programs = split(word.substr(word.find('=') + 1), ',');
        } else if (word.starts_with("--scale=")) {
            bench.scale = std::clamp(parse_percent(word.substr(word.find('=') + 1)), 0.01, 1.0);
        } else {
            throw Error("usage: memsample-bench [ROUNDS] [--only=PROGRAM,...] [--scale=PERCENT] [{}]...",
                        join(names, "|"));
        }
    }
    for (const auto& [name, function] : benchmarks) {
        if (wanted.empty() || std::ranges::count(wanted, name) > 0) {
            function(bench);
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
