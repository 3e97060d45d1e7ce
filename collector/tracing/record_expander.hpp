#pragma once

// Turns records back into accesses.

#include "tracing/record_runs.hpp"

#include <functional>

namespace memsample {

inline constexpr double usual_bytes_per_access = 6;

struct Expansion {
    std::uint64_t recipes = 0;       ///< that ran; a string or a gather is one, with many accesses
    std::uint64_t unknown = 0;       ///< accesses with no address
    std::uint64_t dropped_bytes = 0; ///< of records, as the recorder had to hurry
    bool is_whole = true;            ///< false if it met a record that makes no sense
};

/// Gets a few hundred accesses at a time, and how many bytes of records are done. False stops the expansion.
using TakeTouches = std::function<bool(std::span<const Touch>, std::size_t bytes_done)>;

/// `records` must have 8 readable bytes behind it.
Expansion expand_records(const RecipeBook& book, ByteSpan records, std::uint64_t thread_pointer,
                         const TakeTouches& take);

} // namespace memsample
