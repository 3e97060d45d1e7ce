#include "benchmarks/benchmarks.hpp"
#include "benchmarks/suite.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

namespace memsample::test {
namespace {

nlohmann::json rows_of_try(const Bench& bench, const Words& options, const Words& command) {
    return nlohmann::json::parse(
        bench.must_run(Words{bench.memsample, "try", "--format", "json"} + options + Words{"--"} + command)
            .out)["rows"];
}

std::string tried_text(const nlohmann::json& row) {
    if (row["speedup"].is_null()) {
        return row["result"].get<std::string>() + ": " + row["remark"].get<std::string>();
    }
    return fmt::format("{:.3f} ({:.3f}-{:.3f}) in {} pairs", row["speedup"].get<double>(),
                       row["speedup_low"].get<double>(), row["speedup_high"].get<double>(), row["pairs"].get<int>());
}

std::string gains_site(const std::string& marker) {
    return fmt::format("@gains.c:{}", marked_line("changes/gains.c", marker));
}

} // namespace

void bench_try_gains(const Bench& bench) {
    struct Gain {
        std::string program;
        std::string change;
        Words fixed;
    };
    const std::string gains = built("tests/workloads/gains");
    bench.must_run({"cc", "-O2", "-pthread", source("tests/workloads/changes/gains.c"), "-l:" + mimalloc_library(),
                    "-o", "linked"});
    for (const Gain& gain : std::vector<Gain>{{"block", "huge-pages" + gains_site("table")},
                                              {"block", "huge-pages"},
                                              {"global", "huge-pages@global_table"},
                                              {"counters", "align=64" + gains_site("counters")},
                                              {"channels", "stagger"},
                                              {"list", "pool" + gains_site("nodes")},
                                              {"churn", "allocator=mimalloc", {"./linked", "churn"}}}) {
        const Words command{gains, gain.program};
        const nlohmann::json row = rows_of_try(bench, {"--change", gain.change}, command).at(0);
        const auto runs = run_interleaved(bench, {command, gain.fixed.empty() ? command + Words{"fixed"} : gain.fixed},
                                          2 * bench.rounds);
        const std::vector<double> in_source = time_ratios(runs[0], runs[1]);
        const MeanRatio mean = mean_ratio(in_source);
        const bool agrees = row["result"] == "gain" && row["speedup_low"] <= mean.high.value_or(0) &&
                            row["speedup_high"] >= mean.low.value_or(0);
        print_target(gain.program + ", " + gain.change, tried_text(row), "the source's fix, " + ratio_text(in_source),
                     agrees);
    }
}

void bench_try_false_gains(const Bench& bench) {
    bench.must_run({"sh", "-c", "cat /usr/include/*.h | head -c 1M > text"});
    const std::vector<std::pair<Words, Words>> trials{
        {{built("tests/workloads/gains"), "compute"}, {"align=64", "stagger", "huge-pages" + gains_site("idle")}},
        {{"gzip", "-9", "-c", "text"}, {"allocator=jemalloc"}},
        {{"awk", "BEGIN { for (i = 0; i < 2000000; ++i) sum += sin(i); print sum }"}, {"align=64", "stagger"}},
        {{"sh", "-c", "head -c 30M /dev/zero | sha256sum"}, {"align=64", "stagger"}}};
    int timed = 0;
    int significant = 0;
    for (int round = 0; round < bench.rounds; ++round) {
        for (const auto& [command, changes] : trials) {
            for (const std::string& change : changes) {
                const nlohmann::json row = rows_of_try(bench, {"--change", change}, command).at(0);
                timed += row["speedup"].is_null() ? 0 : 1;
                if (row["significant"] == true) {
                    ++significant;
                    std::cout << fmt::format("       {}, {}: {}\n", base_name(command.front()), change,
                                             tried_text(row));
                }
            }
        }
    }
    print_target("significant, where the change can't help", fmt::format("{} of {}", significant, timed),
                 "at most 1 in 20", 20 * significant <= timed);
}

void bench_try_suite(const Bench& bench) {
    for (const SuiteProgram& program : prepare_suite(bench)) {
        const nlohmann::json rows = rows_of_try(bench, {}, program.command);
        std::cout << program.name << (rows.empty() ? ": the findings suggest no change" : ":") << std::endl;
        for (const nlohmann::json& row : rows) {
            std::cout << fmt::format("  {}: {}, {}", row["change"].get<std::string>(), row["result"].get<std::string>(),
                                     tried_text(row))
                      << std::endl;
        }
    }
}

} // namespace memsample::test
