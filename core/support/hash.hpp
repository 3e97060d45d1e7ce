#pragma once

#include <array>
#include <cstdint>

namespace memsample {

/// A bijection in which every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t value) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    value *= golden_ratio;
    value = (value ^ (value >> 32)) * golden_ratio;
    return value ^ (value >> 29);
}

/// Hashes keys that are a few integers.
struct WordsHash {
    template <class T, std::size_t N> std::size_t operator()(const std::array<T, N>& words) const {
        std::uint64_t hash = 0;
        for (const T word : words) {
            hash = scramble(hash + word + 1);
        }
        return hash;
    }
};

} // namespace memsample
