#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

namespace memsample {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
/// The cache line that analyses assume.
inline constexpr std::uint64_t line_bytes = 64;
inline constexpr std::uint64_t microsecond = 1000;
inline constexpr std::uint64_t millisecond = 1000 * microsecond;
inline constexpr std::uint64_t second = 1000 * millisecond;

inline double to_seconds(std::uint64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / static_cast<double>(second);
}

inline std::uint64_t to_nanoseconds(const timespec& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * second + static_cast<std::uint64_t>(time.tv_nsec);
}

/// `part / whole`, or 0 when there is no whole.
template <class A, class B> double ratio(A part, B whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0.0;
}

// The parsers ignore the locale and the case of units, and throw an Error that shows a valid form.

/// `4096`, `10M`, `1.5 GiB`: powers of 1024.
std::uint64_t parse_size(std::string_view text);
/// `250ms`, `2s`, `10m`, `1h30m`, in nanoseconds. A bare number counts `bare_unit`s.
std::uint64_t parse_duration(std::string_view text, std::uint64_t bare_unit);
/// `5000`, `10k`, `2M`, `4kHz`: powers of 1000.
std::uint64_t parse_count(std::string_view text);
/// `3` or `2.5%`, as a fraction of 1.
double parse_percent(std::string_view text);
/// A whole number from `least` to `most`.
std::uint64_t parse_whole(std::string_view text, std::uint64_t least, std::uint64_t most);

std::string format_size(std::uint64_t bytes);
std::string format_seconds(double seconds);
/// Like `12 GB/s`, in powers of 1000.
std::string format_rate(double bytes_a_second);
std::string format_count(std::uint64_t count);
std::string format_percent(double fraction);

} // namespace memsample
