// Times of day, as people give and read them. Wall times are nanoseconds of CLOCK_REALTIME.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace memsample {

class ClockTime {
public:
    /// `[YYYY-MM-DD[T]]HH:MM[:SS[.FRACTION]][Z|+HH:MM]`, or a date alone. With no zone it is local. Throws.
    explicit ClockTime(std::string_view text);

    /// Whether the text is meant as one, and not as a length of time.
    static bool is_meant_by(std::string_view text);

    /// Without a date: on the first day on which it falls from `begin` to `end`, or else nearest to that.
    std::uint64_t wall_time(std::uint64_t begin, std::uint64_t end) const;

private:
    std::uint64_t on_day(std::tm day) const;

    std::optional<std::tm> date_;
    int seconds_ = 0; ///< into the day
    std::uint64_t nanoseconds_ = 0;
    std::optional<int> zone_; ///< seconds east of UTC
};

/// Local, to the second.
std::string format_clock_time(std::uint64_t wall_time);

std::tm local_time(std::time_t time);

} // namespace memsample
