#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace memsample {

/// With its 95% interval.
struct Estimate {
    double value = 0;
    double low = 0;
    double high = 0;
};

/// The median of some equally likely values, with the range that holds this share of them.
inline Estimate estimate_from(std::vector<double> values, double share = 0.95) {
    // The sizes of a damaged file can lead to values that have no order.
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.empty()) {
        return {};
    }
    std::ranges::sort(values);
    const auto tail = static_cast<std::size_t>(static_cast<double>(values.size()) * (1 - share) / 2);
    return {values[values.size() / 2], values[tail], values[values.size() - 1 - tail]};
}

} // namespace memsample
