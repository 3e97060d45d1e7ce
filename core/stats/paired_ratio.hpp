#pragma once

#include <optional>
#include <span>

namespace memsample {

struct MeanRatio {
    double value = 1;
    /// There is no interval from a single pair.
    std::optional<double> low;
    std::optional<double> high;
};

/// The geometric mean of the ratios of paired runs, with Student's interval on their logarithms. `chance` is that of
/// the interval missing the truth.
MeanRatio mean_ratio(std::span<const double> ratios, double chance = 0.05);

} // namespace memsample
