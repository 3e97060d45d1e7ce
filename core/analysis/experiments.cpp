#include "analysis/experiments.hpp"

#include "stats/median.hpp"
#include "stats/stopping_rule.hpp"
#include "support/units.hpp"

#include <map>

namespace memsample {
namespace {

Measured measure_pairs(const Experiment& experiment, const std::vector<TimedPair>& pairs) {
    const auto median_of = [&pairs](std::uint64_t TimedPair::*field) {
        std::vector<std::uint64_t> values(pairs.size());
        std::ranges::transform(pairs, values.begin(), field);
        return median(std::move(values));
    };
    std::vector<double> ratios(pairs.size());
    std::ranges::transform(pairs, ratios.begin(),
                           [](const TimedPair& pair) { return ratio(pair.control_time, pair.changed_time); });
    return {pairs.size(),
            StoppingRule(experiment.most_pairs).interval(ratios),
            to_seconds(median_of(&TimedPair::control_time)),
            to_seconds(median_of(&TimedPair::changed_time)),
            median_of(&TimedPair::control_peak_bytes),
            median_of(&TimedPair::changed_peak_bytes)};
}

} // namespace

std::vector<ExperimentResult> results_of(std::span<const Experiment> experiments, std::span<const TimedPair> pairs) {
    std::map<Id, std::vector<TimedPair>> by_experiment;
    for (const TimedPair& pair : pairs) {
        if (pair.control_time != 0 && pair.changed_time != 0) {
            by_experiment[pair.experiment].push_back(pair);
        }
    }
    std::vector<ExperimentResult> results;
    for (const Experiment& experiment : experiments) {
        if (experiment.id == 0) {
            continue;
        }
        const std::vector<TimedPair>& own = by_experiment[experiment.id];
        const bool is_measured = experiment.end == ExperimentEnd::timed && own.size() >= 2;
        results.push_back({experiment, is_measured ? std::optional(measure_pairs(experiment, own)) : std::nullopt});
    }
    return results;
}

} // namespace memsample
