#pragma once

#include "model/tables.hpp"
#include "support/units.hpp"

#include <bit>

namespace memsample {

inline constexpr std::uint64_t smallest_curve_size = 4 * kib;

/// The sizes of a curve's points: 4 KiB, 6 KiB, 8 KiB, 12 KiB, and so on, to past `bytes` and the machine's caches.
std::vector<std::uint64_t> curve_sizes(const Tables& tables, std::uint64_t bytes);
constexpr bool is_curve_size(std::uint64_t bytes) {
    return bytes >= smallest_curve_size && std::has_single_bit(bytes % 3 == 0 ? bytes / 3 : bytes);
}

} // namespace memsample
