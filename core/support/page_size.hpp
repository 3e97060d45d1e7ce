#pragma once

// The agent includes this too, so it must need no library.

#include <cstdint>

namespace memsample {

/// The smallest page of any machine that Linux runs on. Real pages are multiples of it, so two addresses within one
/// such page always lie in the same mapping.
inline constexpr std::uint64_t smallest_page_bytes = 4096;

/// The largest, which Arm64 can have.
inline constexpr std::uint64_t largest_page_bytes = 64 << 10;

/// A transparent huge page, where pages are of the smallest size.
inline constexpr std::uint64_t huge_page_bytes = 512 * smallest_page_bytes;

constexpr std::uint64_t page_start(std::uint64_t address) {
    return address / smallest_page_bytes * smallest_page_bytes;
}

/// The first start of a page that is not below the address.
constexpr std::uint64_t page_ceiling(std::uint64_t address) {
    return page_start(address + smallest_page_bytes - 1);
}

} // namespace memsample
