#pragma once

// The codec turns passes into flat lists of numbers, over which its loops run without a branch.

#include <cstdint>
#include <cstring>

namespace memsample {

/// Four numbers of 16 bits, with the first lowest.
using FourNumbers = std::uint64_t;

constexpr FourNumbers four_times(std::size_t number) {
    return number * 0x0001'0001'0001'0001;
}
constexpr FourNumbers four_from(std::size_t first) {
    return four_times(first) + 0x0003'0002'0001'0000;
}

/// `write_fours` may write so many numbers more than it is asked for.
inline constexpr std::size_t fours_slack = 8;

/// Writes `count` numbers: `four`, and then each further four higher by `rise`. It writes `Least` of them whatever the
/// count is, which is enough for most passes. The end of a short loop would often be mispredicted.
template <std::size_t Least = 4>
[[gnu::always_inline]] inline void write_fours(std::uint16_t* out, FourNumbers four, std::size_t rise,
                                               std::size_t count) {
    static_assert(Least <= fours_slack);
    std::size_t done = 0;
#pragma GCC unroll 2
    for (; done < Least; done += 4, four += four_times(rise)) {
        std::memcpy(out + done, &four, sizeof four);
    }
    for (; done < count; done += 4, four += four_times(rise))
        [[unlikely]] {
            std::memcpy(out + done, &four, sizeof four);
        }
}

} // namespace memsample
