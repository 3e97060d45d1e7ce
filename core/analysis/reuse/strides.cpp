#include "analysis/reuse/strides.hpp"

#include "support/units.hpp"
#include <fmt/format.h>

namespace memsample {
namespace {

constexpr std::uint64_t steps_for_a_pattern = 16;

} // namespace

std::optional<std::int64_t> stride_of(const Pattern& pattern) {
    // The rest are the jumps from the end of one inner loop to the start of the next.
    constexpr double regular_share = 0.6;
    return pattern.steps >= steps_for_a_pattern && ratio(pattern.matches, pattern.steps) >= regular_share
               ? std::optional(pattern.stride)
               : std::nullopt;
}

std::string pattern_text(const Pattern& pattern) {
    if (const auto stride = stride_of(pattern)) {
        return *stride == 0 ? "constant" : fmt::format("stride {}", *stride);
    }
    return pattern.steps >= steps_for_a_pattern ? "irregular" : "";
}

} // namespace memsample
