#include "benchmarks/benchmarks.hpp"

#include <iostream>

namespace memsample::test {
namespace {

struct PythonProgram {
    const char* name;
    const char* script;
};

/// Between them they have long lines, short ones under a deep stack, and many blocks that are tracked.
constexpr std::array python_programs{
    PythonProgram{"NumPy", R"(
import numpy
table = numpy.ones((1500, 1500))
for _ in range(60):
    sum(float((table[:, column] * 2).sum()) for column in range(1500)))"},
    PythonProgram{"deep calls", R"(
def descend(depth):
    return descend(depth - 1) if depth else sum(len(str(number)) for number in range(2000))
for _ in range(5000):
    descend(40))"},
    PythonProgram{"allocations", R"(
import json
rows = [{"id": number, "text": "x" * 900} for number in range(300)]
def convert(depth):
    return convert(depth - 1) if depth else json.loads(json.dumps(rows))
for _ in range(900):
    convert(10))"},
};

} // namespace

void bench_python(const Bench& bench) {
    std::vector<double> all;
    for (const auto& [name, script] : python_programs) {
        const auto recording = [&, text = script](const char* python) {
            return Words{bench.memsample, "record",           "-q", "-o", "run.msample", "--python",
                         python,          "/usr/bin/python3", "-c", text};
        };
        const auto runs = run_interleaved(bench, {recording("off"), recording("on")}, bench.rounds);
        const std::vector<double> ratios = time_ratios(runs[1], runs[0]);
        std::cout << fmt::format("{}: {}\n", name, ratio_text(ratios));
        all.insert(all.end(), ratios.begin(), ratios.end());
    }
    print_target("Python's names, against --python off", ratio_text(all), "at most 1.02",
                 mean_ratio(all).value <= 1.02);
}

} // namespace memsample::test
