#pragma once

#include <algorithm>
#include <vector>

namespace memsample {

/// Of an even number of values, it is the higher of the middle two. There must be some.
template <class Value> Value median(std::vector<Value> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

} // namespace memsample
