#include "benchmarks/measure.hpp"

#include "support/text.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <iostream>

namespace memsample::test {

Result Bench::must_run(const Words& command) const {
    Result result = run(command, {folder.path(), {"LC_ALL=C"}});
    if (result.status != 0) {
        throw Error("{} failed with status {}: {}", shell_command(command), result.status, result.err);
    }
    return result;
}

double Bench::summary_field(const std::string& session, const std::string& key) const {
    const auto summary = nlohmann::json::parse(must_run({memsample, "report", session, "--format", "json"}).out);
    return summary["rows"].at(0).contains(key) ? summary["rows"][0][key] : summary.at(key);
}

std::string ratio_text(const std::vector<double>& ratios) {
    const MeanRatio mean = mean_ratio(ratios);
    return fmt::format("{:.3f} ({:.3f}-{:.3f})", mean.value, mean.low.value_or(NAN), mean.high.value_or(NAN));
}

std::vector<std::vector<Result>> run_interleaved(const Bench& bench, const std::vector<Words>& commands, int rounds) {
    std::vector<std::vector<Result>> results(commands.size());
    for (std::size_t round = 0; round < static_cast<std::size_t>(rounds); ++round) {
        for (std::size_t turn = 0; turn < commands.size(); ++turn) {
            const std::size_t index = (round + turn) % commands.size();
            // What this process holds would count in the peak memory of its next child.
            std::string& out = results[index].emplace_back(bench.must_run(commands[index])).out;
            out.resize(std::min<std::size_t>(out.size(), 1 << 16));
            out.shrink_to_fit();
        }
    }
    return results;
}

std::vector<double> time_ratios(const std::vector<Result>& runs, const std::vector<Result>& baseline) {
    std::vector<double> ratios(runs.size());
    std::ranges::transform(runs, baseline, ratios.begin(),
                           [](const Result& one, const Result& other) { return one.seconds / other.seconds; });
    return ratios;
}

void print_target(std::string_view what, std::string_view figure, std::string_view target, bool met) {
    std::cout << fmt::format("{:7}{:52} {:26} target: {}", met ? "met" : "MISSED", what, figure, target) << std::endl;
}

} // namespace memsample::test
