#pragma once

#include "stats/median.hpp"
#include "stats/paired_ratio.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"

namespace memsample::test {

struct Bench {
    TempDir folder;
    std::string memsample = built("bin/memsample");
    int rounds = 3;
    double scale = 1; ///< of the suite's inputs
    Words programs;   ///< of the suite; all if it is empty

    /// Runs a command in the folder, and throws if it fails.
    Result must_run(const Words& command) const;
    /// One number of a session's summary, from its first stream or else from beside the rows.
    double summary_field(const std::string& session, const std::string& key) const;
};

/// The mean of paired ratios, with its interval.
std::string ratio_text(const std::vector<double>& ratios);

/// Runs the commands in turn, `rounds` times, each round starting with another. Gives each one's results.
std::vector<std::vector<Result>> run_interleaved(const Bench& bench, const std::vector<Words>& commands, int rounds);
std::vector<double> time_ratios(const std::vector<Result>& runs, const std::vector<Result>& baseline);

/// Prints a figure beside its target, and whether it meets it.
void print_target(std::string_view what, std::string_view figure, std::string_view target, bool met);

} // namespace memsample::test
