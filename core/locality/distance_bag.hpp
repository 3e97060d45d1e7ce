#pragma once

#include "model/distance_histogram.hpp"

#include <vector>

namespace memsample {

/// Gives out each distance of a histogram once, in a seeded order, and then first touches.
class DistanceBag {
public:
    DistanceBag(const DistanceHistogram& histogram, std::uint64_t seed);

    std::uint64_t draw();
    std::size_t size() const { return bins_.size(); }

private:
    std::vector<std::uint8_t> bins_;
    std::uint64_t state_;
};

} // namespace memsample
