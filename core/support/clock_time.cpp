#include "support/clock_time.hpp"

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <fmt/chrono.h>

#include <regex>

namespace memsample {

bool ClockTime::is_meant_by(std::string_view text) {
    return text.find(':') != std::string_view::npos || std::ranges::count(text, '-') >= 2;
}

ClockTime::ClockTime(std::string_view text) {
    static const std::regex form(R"((?:(\d{4})-(\d\d?)-(\d\d?)[t ]? *)?)"
                                 R"((?:(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)? *(z|utc|([+-])(\d\d):?(\d\d)?)?)");
    constexpr std::size_t longest = 64;
    const std::string clean = lower_case(trim(text));
    std::smatch parts;
    const bool has_form = clean.size() <= longest && std::regex_match(clean, parts, form);
    const auto number = [&](std::size_t part) { return static_cast<int>(to_number(parts.str(part)).value_or(0)); };
    const auto is_date = [&] {
        return std::chrono::year_month_day(std::chrono::year(number(1)), std::chrono::month(number(2)),
                                           std::chrono::day(number(3)))
                   .ok() &&
               number(1) >= 1971 && number(1) < 2500;
    };
    if (!has_form || number(4) > 23 || number(5) > 59 || number(6) > 60 ||
        !(parts[1].matched ? is_date() : parts[4].matched)) {
        throw Error("'{}' is not a time of day like 14:05, 14:05:30 or 2025-03-01T14:05:30Z", trim(text));
    }
    if (parts[1].matched) {
        date_ = std::tm{.tm_mday = number(3), .tm_mon = number(2) - 1, .tm_year = number(1) - 1900};
    }
    seconds_ = number(4) * 3600 + number(5) * 60 + number(6);
    nanoseconds_ = to_number(fmt::format("{:0<9}", parts.str(7))).value_or(0);
    if (parts[8].matched) {
        zone_ = (parts[9] == "-" ? -1 : 1) * (number(10) * 3600 + number(11) * 60);
    }
}

std::uint64_t ClockTime::on_day(std::tm day) const {
    day.tm_hour = seconds_ / 3600;
    day.tm_min = seconds_ / 60 % 60;
    day.tm_sec = seconds_ % 60;
    day.tm_isdst = -1;
    const std::time_t time = zone_ ? ::timegm(&day) - *zone_ : std::mktime(&day);
    return static_cast<std::uint64_t>(std::max<std::time_t>(time, 0)) * second + nanoseconds_;
}

std::uint64_t ClockTime::wall_time(std::uint64_t begin, std::uint64_t end) const {
    if (date_) {
        return on_day(*date_);
    }
    std::tm day = local_time(static_cast<std::time_t>(begin / second));
    day.tm_mday -= 2;
    std::uint64_t before = on_day(day);
    for (;; before = on_day(day)) {
        ++day.tm_mday;
        if (const std::uint64_t time = on_day(day); time >= begin) {
            return time <= end || time - end < begin - before ? time : before;
        }
    }
}

std::tm local_time(std::time_t time) {
    std::tm parts{};
    ::localtime_r(&time, &parts);
    return parts;
}

std::string format_clock_time(std::uint64_t wall_time) {
    return fmt::format("{:%Y-%m-%d %H:%M:%S}", local_time(static_cast<std::time_t>(wall_time / second)));
}

} // namespace memsample
