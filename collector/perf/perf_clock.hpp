#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>

namespace memsample {

/// A time-stamp counter's reading in perf's own clock; none if the kernel doesn't publish the conversion.
inline std::optional<std::uint64_t> perf_time_of(std::uint64_t counter, const volatile perf_event_mmap_page& page) {
    while (true) {
        const std::uint32_t version = page.lock;
        const std::uint64_t scale = page.time_mult;
        const unsigned shift = page.time_shift % 64;
        // In two parts, since the product would overflow.
        const std::uint64_t time = page.time_zero + (counter >> shift) * scale +
                                   ((counter & ((std::uint64_t{1} << shift) - 1)) * scale >> shift);
        const bool is_published = page.cap_user_time_zero != 0;
        if (page.lock == version) {
            return is_published ? std::optional(time) : std::nullopt;
        }
    }
}

} // namespace memsample
