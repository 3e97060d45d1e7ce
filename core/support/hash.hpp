#pragma once

#include <array>
#include <cstdint>

namespace memsample {

/// A product with this has well-mixed high bits.
inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// A bijection in which every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t value) {
    value *= golden_ratio;
    value = (value ^ (value >> 32)) * golden_ratio;
    return value ^ (value >> 29);
}

/// Hashes keys that are a few integers.
struct WordsHash {
    /// Tells Boost that the hash needs no further mixing.
    using is_avalanching = void;

    template <class T, std::size_t N> std::size_t operator()(const std::array<T, N>& words) const {
        std::uint64_t hash = 0;
        for (const T word : words) {
            hash = scramble(hash + word + 1);
        }
        return hash;
    }
};

} // namespace memsample
