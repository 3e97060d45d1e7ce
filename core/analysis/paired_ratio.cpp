#include "analysis/paired_ratio.hpp"

#include <array>
#include <cmath>

namespace memsample {
namespace {

/// The 97.5th percentile of Student's t.
double student_t(std::size_t freedom) {
    constexpr std::array exact{12.706, 4.303, 3.182, 2.776, 2.571, 2.447};
    const auto count = static_cast<double>(freedom);
    // Beyond the table, the first terms of Fisher's expansion are good to 0.005.
    return freedom <= exact.size()
               ? exact.at(freedom - 1)
               : 1.95996 + 2.3723 / count + 2.8227 / (count * count) + 2.556 / (count * count * count);
}

} // namespace

MeanRatio mean_ratio(std::span<const double> ratios) {
    const auto count = static_cast<double>(ratios.size());
    double mean = 0;
    for (const double value : ratios) {
        mean += std::log(value) / count;
    }
    if (ratios.size() < 2) {
        return {std::exp(mean)};
    }
    double variance = 0;
    for (const double value : ratios) {
        variance += std::pow(std::log(value) - mean, 2) / (count - 1);
    }
    const double reach = student_t(ratios.size() - 1) * std::sqrt(variance / count);
    return {std::exp(mean), std::exp(mean - reach), std::exp(mean + reach)};
}

} // namespace memsample
