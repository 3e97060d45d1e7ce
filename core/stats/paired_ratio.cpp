#include "stats/paired_ratio.hpp"

#include "stats/student.hpp"

#include <cmath>

namespace memsample {
MeanRatio mean_ratio(std::span<const double> ratios, double chance) {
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
    const double reach = student_limit(chance, ratios.size() - 1) * std::sqrt(variance / count);
    return {std::exp(mean), std::exp(mean - reach), std::exp(mean + reach)};
}

} // namespace memsample
