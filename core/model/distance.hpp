#pragma once

#include <bit>
#include <cstdint>

namespace memsample {

/// An access's reuse distance: how many other lines its thread touched since it last touched this one.
struct Distance {
    /// Of the first touch in a whole trace, which misses every cache.
    static constexpr std::uint64_t infinite = std::uint64_t{1} << 40;

    std::uint64_t lines = 0;
    bool is_censored = false; ///< the first touch in a burst: the distance is only known to be at least `lines`

    /// Never 0, which stands for none.
    constexpr std::uint64_t pack() const { return 2 * lines + (is_censored ? 2 : 1); }
    static constexpr Distance unpack(std::uint64_t bits) {
        const std::uint64_t lines = (bits - 1) / 2;
        return {lines < infinite ? lines : infinite, bits % 2 == 0};
    }
};

/// Sixteen bins to an octave, so that usual cache sizes fall on their edges.
constexpr std::size_t log_bin(std::uint64_t number) {
    number = number < Distance::infinite ? number : Distance::infinite;
    const auto shift = static_cast<std::size_t>(std::bit_width(number | 16)) - 5;
    return 16 * shift + (number >> shift);
}
constexpr std::uint64_t first_in_log_bin(std::size_t bin) {
    return bin < 32 ? bin : (16 + bin % 16) << (bin / 16 - 1);
}
inline constexpr std::size_t log_bin_count = log_bin(Distance::infinite) + 1;

} // namespace memsample
