#pragma once

// The strides that bursts or a trace measured.

#include "model/records.hpp"

#include <optional>

namespace memsample {

/// `constant`, `stride N` or `irregular`; empty if the site ran too seldom to tell.
std::string pattern_text(const Pattern& pattern);
/// In bytes; none unless most of the site's steps are alike.
std::optional<std::int64_t> stride_of(const Pattern& pattern);

/// Of a stride in either direction.
constexpr std::uint64_t length_of(std::int64_t stride) {
    return stride < 0 ? 0 - static_cast<std::uint64_t>(stride) : static_cast<std::uint64_t>(stride);
}

} // namespace memsample
