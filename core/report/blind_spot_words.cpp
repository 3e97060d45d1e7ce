#include "report/blind_spot_words.hpp"

#include "advice/blind_spots.hpp"

namespace memsample {

std::string lost_heap_text(std::uint64_t events) {
    return fmt::format(
        "{} allocations, frees or MPI calls were lost, because the recorder fell behind or too many threads ran "
        "at once; their figures are off by those.",
        format_count(events));
}

std::string untraced_text(const Untraced& untraced, bool wanted_accesses) {
    const std::string where = fmt::format(" ({}{})", untraced.count > 1 ? "first in " : "", untraced.first_name);
    return fmt::format("{}, {}: {}{}.", wanted_accesses ? "Not traced" : "Heap not tracked",
                       untraced.count == 1 ? "once" : format_count(untraced.count) + " times", untraced.reason,
                       untraced.first_name.empty() ? "" : where);
}

std::string why_no_samples(const Ending& ending, bool paused) {
    if (ending.has_status && (ending.status == 126 || ending.status == 127) && ending.threads == 0) {
        return "There are no samples, because the command could not be started.";
    }
    if (paused && ending.watched_time < noticeable_time) {
        return "There are no samples, because sampling was off while the program worked; check -D, --duration and "
               "--control.";
    }
    if (!ending.has_usage) {
        return "There are no samples.";
    }
    if (ending.user_time < noticeable_time) {
        return fmt::format(
            "There are no samples, because the program used only {} of user CPU time: it slept, waited or "
            "ended at once, and only running code is sampled.",
            format_seconds(to_seconds(ending.user_time)));
    }
    return fmt::format("There are no samples in {} of user CPU time: no thread ran for a whole sampling period, or the "
                       "program is setuid, which the kernel keeps from being sampled.",
                       format_seconds(to_seconds(ending.user_time)));
}

} // namespace memsample
