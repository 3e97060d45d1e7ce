#include "benchmarks/benchmarks.hpp"
#include "stats/tally.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <iostream>

namespace memsample::test {
namespace {

std::vector<Share> traced_curve(const Bench& bench, const Words& solver, const Words& options) {
    bench.must_run(Words{bench.memsample, "record", "-q", "-o", "shape.msample", "--trace"} + options + Words{"--"} +
                   solver);
    const auto report = nlohmann::json::parse(
        bench.must_run({bench.memsample, "report", "shape.msample", "--view", "reuse", "--format", "json"}).out);
    std::vector<Share> curve;
    curve.reserve(report["rows"].size());
    for (const auto& row : report["rows"]) {
        curve.push_back({row["miss_ratio"], row["miss_ratio_low"], row["miss_ratio_high"]});
    }
    return curve;
}

/// Over all cache sizes.
struct CurveVerdict {
    double error = 0;
    double widest_range = 0;
    bool is_covered = true;
};

CurveVerdict judge_curve(const std::vector<Share>& curve, const std::vector<Share>& truth) {
    CurveVerdict verdict;
    // A curve ends where it has become flat.
    for (std::size_t size = 0; size < std::max(curve.size(), truth.size()); ++size) {
        const Share& point = curve.at(std::min(size, curve.size() - 1));
        const double true_ratio = truth.at(std::min(size, truth.size() - 1)).value;
        verdict.error = std::max(verdict.error, std::abs(point.value - true_ratio));
        verdict.widest_range = std::max(verdict.widest_range, point.high - point.low);
        verdict.is_covered = verdict.is_covered && point.low <= true_ratio && true_ratio <= point.high;
    }
    return verdict;
}

} // namespace

void bench_solver_shapes(const Bench& bench) {
    const std::string solvers = built("tests/workloads/solvers");
    const Words names = bench.programs.empty() ? split(bench.must_run({solvers}).out, '\n') : bench.programs;
    std::cout << fmt::format("{:13} {:>12} {:>12} {:>13} {:>8}\n", "solver", "median error", "worst error",
                             "median range", "covered");
    double worst = 0;
    int uncovered = 0;
    for (const std::string& name : names) {
        if (name.empty()) {
            continue;
        }
        const Words solver{solvers, name, std::to_string(std::lround(100 * bench.scale))};
        const std::vector<Share> truth = traced_curve(bench, solver, {});
        std::vector<double> errors(bench.rounds);
        std::vector<double> ranges(bench.rounds);
        int covered = 0;
        for (int round = 0; round < bench.rounds; ++round) {
            const CurveVerdict verdict = judge_curve(traced_curve(bench, solver, {"--representative"}), truth);
            errors[round] = verdict.error;
            ranges[round] = verdict.widest_range;
            covered += verdict.is_covered ? 1 : 0;
        }
        std::cout << fmt::format("{:13} {:12.4f} {:12.4f} {:13.3f} {:>3} of {}", name, median(errors),
                                 std::ranges::max(errors), median(ranges), covered, bench.rounds)
                  << std::endl;
        worst = std::max(worst, std::ranges::max(errors));
        uncovered += bench.rounds - covered;
    }
    print_target("largest error of a curve", fmt::format("{:.4f}", worst), "at most 0.02", worst <= 0.02);
    print_target("curves whose range misses the truth somewhere", std::to_string(uncovered), "none", uncovered == 0);
}

} // namespace memsample::test
