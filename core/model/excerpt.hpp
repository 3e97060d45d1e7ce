#pragma once

#include "model/records.hpp"

namespace memsample {

/// One access of an excerpt, which is the unbroken start of a burst. The rows of an excerpt follow each other.
struct ExcerptRow {
    Id burst = 0;
    Id site = 0;
    Id region = 0;
    std::uint64_t address = 0;
};

inline constexpr std::size_t excerpt_accesses = 1024;

} // namespace memsample
