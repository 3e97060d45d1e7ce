// Times each program of the corpus against its fix, and scores the findings.

#include "benchmarks/benchmarks.hpp"
#include "stats/paired_ratio.hpp"
#include "support/corpus.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

namespace memsample::test {
namespace {

struct Count {
    int met = 0;
    int all = 0;

    void add(bool is_met) {
        met += is_met ? 1 : 0;
        ++all;
    }
    void print(const std::string& what, double target) const {
        print_target(what, fmt::format("{} of {}", met, all), format_percent(target), ratio(met, all) >= target);
    }
};

/// For one way of recording.
class Score {
public:
    Score(const Bench& bench, std::string name, Words options)
        : bench_(bench), name_(std::move(name)), options_(std::move(options)) {}

    /// Returns its part of the program's line.
    std::string add(const CorpusProgram& program, double measured) {
        const nlohmann::json summary = summary_of(program.command(false));
        const nlohmann::json& findings = summary["findings"];
        if (program.kind.empty()) {
            without_findings_.add(findings.empty());
            return fmt::format("{:7} {} findings", summary["memory_bound"].get<std::string>(), findings.size());
        }
        first_.add(!findings.empty() && findings[0]["kind"] == program.kind);
        if (measured >= 1.5 && program.kind != "waiting") {
            not_denied_.add(summary["memory_bound"] != "no");
        }
        const bool is_gone = finding_of(summary_of(program.command(true))["findings"], program.kind).is_null();
        gone_.add(is_gone);
        const nlohmann::json own = finding_of(findings, program.kind);
        if (own.is_null() || own["speedup"].is_null()) {
            return "not found";
        }
        const double low = own["speedup_low"];
        const double high = own["speedup_high"];
        covered_.add(low <= measured && measured <= high);
        by_kind_[program.kind].add(low <= measured && measured <= high);
        widths_.push_back(high / low);
        return fmt::format("{:4.1f} ({:.1f}-{:.1f}){}{}", own["speedup"].get<double>(), low, high,
                           findings[0]["kind"] == program.kind ? "" : ", not first", is_gone ? "" : ", stays");
    }

    void print(double share_first) const {
        first_.print(name_ + ": the right cause comes first", share_first);
        not_denied_.print(name_ + ": a gain of 1.5 doesn't get \"no\"", 1);
        gone_.print(name_ + ": the finding goes when it is mended", 1);
        without_findings_.print(name_ + ": no finding where memory is no cause", 1);
        covered_.print(name_ + ": the range has the measured speed-up", 0.8);
        for (const auto& [kind, count] : by_kind_) {
            std::cout << fmt::format("         {}: {} of {}\n", kind, count.met, count.all);
        }
        const double width = widths_.empty() ? 0 : median(widths_);
        print_target(name_ + ": median of high over low", fmt::format("{:.2f}", width), "at most 3", width <= 3);
    }

private:
    static nlohmann::json finding_of(const nlohmann::json& findings, const std::string& kind) {
        const auto found = std::find_if(findings.begin(), findings.end(),
                                        [&](const auto& finding) { return finding["kind"] == kind; });
        return found != findings.end() ? *found : nlohmann::json();
    }

    /// With only the findings about the program.
    nlohmann::json summary_of(const Words& command) const {
        bench_.must_run(Words{bench_.memsample, "record", "-q", "-o", "run.msample"} + options_ + Words{"--"} +
                        command);
        nlohmann::json summary =
            nlohmann::json::parse(bench_.must_run({bench_.memsample, "report", "run.msample", "--format", "json"}).out);
        std::erase_if(summary["findings"].get_ref<nlohmann::json::array_t&>(),
                      [](const auto& finding) { return finding["remedy"].is_null(); });
        return summary;
    }

    const Bench& bench_;
    std::string name_;
    Words options_;
    Count first_;
    Count not_denied_;
    Count gone_;
    Count without_findings_;
    Count covered_;
    std::map<std::string, Count> by_kind_;
    std::vector<double> widths_;
};

} // namespace

void bench_diagnosis(const Bench& bench) {
    Score with_bursts(bench, "--reuse", {"--reuse"});
    Score by_default(bench, "default", {});
    std::cout << fmt::format("{:15}{:14}{:26}{:28}{}\n", "program", "kind", "measured speed-up", "with --reuse",
                             "by default");
    for (const CorpusProgram& program : read_corpus()) {
        if (!bench.programs.empty() && std::ranges::count(bench.programs, program.name) == 0) {
            continue;
        }
        if (const std::string obstacle = program.obstacle(); !obstacle.empty()) {
            std::cout << fmt::format("{:15}skipped: {}\n", program.name, obstacle);
            continue;
        }
        program.build_in(bench.folder.path());
        std::vector<double> speedups;
        if (!program.kind.empty()) {
            const auto runs = run_interleaved(bench, {program.command(false), program.command(true)}, bench.rounds);
            speedups = time_ratios(runs[0], runs[1]);
        }
        const double measured = speedups.empty() ? 1 : mean_ratio(speedups).value;
        const std::string from_bursts = with_bursts.add(program, measured);
        std::cout << fmt::format("{:15}{:14}{:26}{:28}{}", program.name, program.kind,
                                 speedups.empty() ? "" : ratio_text(speedups), from_bursts,
                                 by_default.add(program, measured))
                  << std::endl;
    }
    with_bursts.print(0.9);
    by_default.print(0.7);
}

} // namespace memsample::test
