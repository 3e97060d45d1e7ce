#pragma once

#include "represent/strips.hpp"

namespace memsample {

struct ChosenStrip {
    std::size_t index = 0;
    std::uint64_t rows = 0; ///< of the strips that it stands for
};

/// Up to `most` of the `members` that, so weighted, have about the curve and the mix of code of them all.
std::vector<ChosenStrip> choose_strips(const Strips& strips, const std::vector<std::size_t>& members, std::size_t most);

} // namespace memsample
