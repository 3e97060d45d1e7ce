#include "support/units.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>

namespace memsample {
namespace {

struct Suffix {
    std::string_view spellings; // separated by '|'
    double factor;
};

/// Takes a number and its unit off the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::initializer_list<Suffix> suffixes) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || !std::isfinite(number) || number < 0) {
        return std::nullopt;
    }
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(unit.size());
    const std::string wanted = lower_case(trim(unit));
    for (const Suffix& suffix : suffixes) {
        for (const std::string& spelling : split(suffix.spellings, '|')) {
            if (spelling == wanted) {
                return number * suffix.factor;
            }
        }
    }
    return std::nullopt;
}

[[noreturn]] void reject_quantity(std::string_view text, std::string_view expected) {
    const bool comma = text.find(',') != std::string_view::npos;
    throw Error("'{}' is not {}{}", text, expected, comma ? " (write decimals with a point, and no commas)" : "");
}

double parse_quantity(std::string_view text, std::initializer_list<Suffix> suffixes, std::string_view expected) {
    std::string_view rest = trim(text);
    const auto value = take_quantity(rest, suffixes);
    if (!value || !rest.empty()) {
        reject_quantity(text, expected);
    }
    return *value;
}

std::uint64_t to_whole(double value, std::string_view text) {
    if (value >= 0x1p62) {
        throw Error("'{}' is too large", text);
    }
    return static_cast<std::uint64_t>(std::llround(value));
}

} // namespace

std::uint64_t parse_size(std::string_view text) {
    return to_whole(
        parse_quantity(
            text, {{"|b", 1}, {"k|kb|kib", 0x1p10}, {"m|mb|mib", 0x1p20}, {"g|gb|gib", 0x1p30}, {"t|tb|tib", 0x1p40}},
            "a size such as 4096, 64K or 1.5G"),
        text);
}

std::uint64_t parse_duration(std::string_view text, std::uint64_t bare_unit) {
    constexpr std::string_view expected = "a time such as 250ms, 2s or 10m";
    std::string_view rest = trim(text);
    if (rest.find_first_not_of("0123456789.") == std::string_view::npos) {
        return to_whole(parse_quantity(text, {{"", static_cast<double>(bare_unit)}}, expected), text);
    }
    double total = 0;
    while (!rest.empty()) {
        const auto part = take_quantity(rest, {{"ns", 1},
                                               {"us|µs", 1e3},
                                               {"ms|msec", 1e6},
                                               {"s|sec|secs|second|seconds", 1e9},
                                               {"m|min|mins|minute|minutes", 60e9},
                                               {"h|hour|hours", 3600e9},
                                               {"d|day|days", 86400e9}});
        if (!part) {
            reject_quantity(text, expected);
        }
        total += *part;
    }
    return to_whole(total, text);
}

std::uint64_t parse_count(std::string_view text) {
    return to_whole(parse_quantity(text, {{"|hz", 1}, {"k|khz", 1e3}, {"m|mhz", 1e6}, {"g", 1e9}},
                                   "a number such as 500, 10k or 2M"),
                    text);
}

double parse_percent(std::string_view text) {
    return parse_quantity(text, {{"|%", 0.01}}, "a percentage such as 3 or 0.5%");
}

std::uint64_t parse_whole(std::string_view text, std::uint64_t least, std::uint64_t most) {
    const auto number = to_number(text);
    if (!number || *number < least || *number > most) {
        throw Error("'{}' is not a whole number from {} to {}", text, least, most);
    }
    return *number;
}

std::string format_size(std::uint64_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; value >= 1024; ++unit) {
        value /= 1024;
    }
    const bool whole = value >= 99.95 || std::abs(value - std::round(value)) < 0.05;
    return fmt::format("{:.{}f} {}", value, whole ? 0 : 1, units.at(unit));
}

std::string format_seconds(double seconds) {
    if (seconds >= 0.9995 || seconds <= 0) {
        return fmt::format("{:.2f} s", seconds);
    }
    return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} us", seconds * 1e6);
}

std::string format_rate(double bytes_a_second) {
    const bool is_large = bytes_a_second >= 0.9995e9;
    const double amount = bytes_a_second / (is_large ? 1e9 : 1e6);
    return fmt::format("{:.{}f} {}B/s", amount, amount < 9.95 ? 1 : 0, is_large ? 'G' : 'M');
}

std::string format_count(std::uint64_t count) {
    std::string digits = std::to_string(count);
    for (std::size_t end = digits.size(); end > 3; end -= 3) {
        digits.insert(end - 3, ",");
    }
    return digits;
}

std::string format_percent(double fraction) {
    return fmt::format("{:.1f}%", fraction * 100);
}

} // namespace memsample
