#include "analysis/running_time.hpp"

#include "scan/scan.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// The longest that a running thread goes without a sample; none if that depends on what it does. Any code stores, and
/// IBS samples any code, but some code has no slow loads.
std::optional<std::uint64_t> longest_running_gap(const Profile& profile, const StreamChoice& streams) {
    // The kernel takes some ticks to adapt a period to a frequency, and most of IBS's samples touch no memory.
    constexpr std::uint64_t usual_gaps = 40;
    constexpr std::uint64_t slowest_event = microsecond;
    for (const Id id : streams.streams) {
        const Stream& stream = profile.tables().streams[id];
        const bool is_steady = traits_of(stream).samples_any_instruction ? stream.min_latency == 0
                                                                         : profile.census().of({&id, 1}).stores > 0;
        if (is_steady && stream.frequency != 0) {
            return usual_gaps * second / stream.frequency;
        }
        if (is_steady && stream.period != 0) {
            return stream.period * slowest_event;
        }
    }
    return std::nullopt;
}

} // namespace

RunningTime estimate_running_time(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                  const Job& job) {
    const std::optional<std::uint64_t> longest_gap = longest_running_gap(profile, streams);
    std::vector<std::uint64_t> last_times(profile.tables().threads.size());
    double samples = 0;
    double gaps = 0;
    double time_in_gaps = 0;
    for_each_batch(profile, selection, streams, {{Field::thread, Field::time}}, job, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::uint64_t time = batch[Field::time][row];
            std::uint64_t& last = last_times[batch[Field::thread][row]];
            const std::uint64_t gap = time - std::min(time, last);
            if (last != 0 && gap <= longest_gap.value_or(UINT64_MAX)) {
                ++gaps;
                time_in_gaps += static_cast<double>(gap);
            }
            ++samples;
            last = std::max(last, time);
        }
    });
    // A thread's first sample, and its first after a sleep, stand for a gap of the usual length.
    const double running = samples * ratio(time_in_gaps, gaps);
    const double on_all_cpus = profile.tables().run.cpus * static_cast<double>(profile.duration());
    return {on_all_cpus > 0 ? std::min(running, on_all_cpus) : running, !longest_gap};
}

} // namespace memsample
