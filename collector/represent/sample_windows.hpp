#pragma once

#include "model/records.hpp"
#include "model/sample.hpp"

#include <span>

namespace memsample {

struct HeldSample {
    Sample sample;
    std::uint32_t code = 0; ///< a hash, which nearby instructions share
    bool is_kept = false;
};

/// From one behaviour's samples, in time order, the most typical few stretches: of whole iterations, if there is
/// a period. A short run of samples is one window. They have no ids yet.
std::vector<DetailWindow> pick_sample_windows(std::span<const HeldSample> samples);

} // namespace memsample
