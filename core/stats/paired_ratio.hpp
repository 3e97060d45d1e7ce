#pragma once

#include <optional>
#include <span>

namespace memsample {

struct MeanRatio {
    double value = 1;
    /// A 95% interval; none from a single pair.
    std::optional<double> low;
    std::optional<double> high;
};

/// The geometric mean of the ratios of paired runs, with Student's interval on their logarithms.
MeanRatio mean_ratio(std::span<const double> ratios);

} // namespace memsample
