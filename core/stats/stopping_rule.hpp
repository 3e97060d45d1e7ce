#pragma once

#include "stats/paired_ratio.hpp"

namespace memsample {

/// When pairs of runs have told enough, and what they tell.
///
/// To look at a 95% interval after each pair, and stop once it leaves out 1, would find a difference in one of five
/// programs that have none. So the looks share the 5% among them: the early ones get little of it, and wide intervals.
/// Then the interval holds the truth at least 95 times in 100, wherever the runs stop.
class StoppingRule {
public:
    explicit StoppingRule(std::size_t most_pairs) : most_pairs_(most_pairs) {}

    MeanRatio interval(std::span<const double> ratios) const;
    /// Whether to stop: the interval shows a clear difference, or leaves room for none that matters, or these are all
    /// the pairs that were planned.
    bool has_decided(std::span<const double> ratios) const;

private:
    double chance_at(std::size_t pairs) const;

    std::size_t most_pairs_;
};

/// Whether its interval leaves out 1.
bool is_significant(const MeanRatio& ratio);

} // namespace memsample
