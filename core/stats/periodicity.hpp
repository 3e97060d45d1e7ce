#pragma once

#include <array>
#include <optional>
#include <vector>

namespace memsample {

/// The mix of a tick's samples, with each feature hashed to one of a few signed sums.
using Sketch = std::array<float, 16>;

/// In ticks.
struct Periodicity {
    double period = 0;
    std::vector<double> starts; ///< of each whole iteration
};

/// The shortest period with which ticks of equal length clearly repeat; none if they don't.
std::optional<Periodicity> find_periodicity(const std::vector<Sketch>& ticks);

} // namespace memsample
