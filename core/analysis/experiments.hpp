#pragma once

#include "model/experiment_records.hpp"
#include "stats/paired_ratio.hpp"

#include <vector>

namespace memsample {

/// What an experiment's pairs show. Times and sizes are medians.
struct Measured {
    std::uint64_t pairs = 0;
    MeanRatio speedup;
    double control_seconds = 0;
    double changed_seconds = 0;
    std::uint64_t control_peak_bytes = 0;
    std::uint64_t changed_peak_bytes = 0;
};

struct ExperimentResult {
    Experiment experiment;
    std::optional<Measured> measured; ///< none unless it was timed, in two pairs or more
};

std::vector<ExperimentResult> results_of(std::span<const Experiment> experiments, std::span<const TimedPair> pairs);

} // namespace memsample
