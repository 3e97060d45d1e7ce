#include "represent/marker_watch.hpp"

#include "os/clock.hpp"
#include "represent/sample_check.hpp"
#include "sources/plan.hpp"

#include <linux/hw_breakpoint.h>

namespace memsample {

/// A probe may lack a routine, or hold too little of it to find a marker, so earlier probes offer theirs too.
std::vector<MarkerWatch::Counter> MarkerWatch::candidates(ProbeRecords& records) const {
    std::vector<NativeSample> unclaimed = recent_samples(samples_);
    std::vector<Counter> found;
    for (auto record = records.rbegin(); record != records.rend(); ++record) {
        const bool is_newest = record == records.rbegin();
        const ProbeRecord::ThreadPart& lead = record->threads.front();
        const std::vector<Routine>& routines = record->lead_routines();
        std::vector<double> times(routines.size());
        std::erase_if(unclaimed, [&](const NativeSample& sample) {
            const Routines::Match match = lead.plan.routines.match(sample);
            const bool is_claimed = sample.tid == lead.tid && match.fit == Fit::full && routines[match.routine].marker;
            times[match.routine] += is_claimed ? static_cast<double>(sample.cpu_time) : 0;
            return is_claimed;
        });
        for (std::size_t number = 0; number < routines.size(); ++number) {
            const auto takes_over = [&](const Counter& newer) {
                const Routines::Match match = newer.lead->plan.routines.match(routines[number].busiest_as_sample());
                return newer.lead != &lead && match.fit == Fit::full && match.routine == newer.routine;
            };
            if (routines[number].marker && (is_newest || times[number] > 0) &&
                std::ranges::none_of(found, takes_over)) {
                // What has only just begun has drawn no samples yet, and its share of the probe speaks for it.
                const double time = times[number] + (is_newest ? static_cast<double>(routines[number].rows) : 0);
                found.push_back({&lead, number, &record->sequels[number].count, time});
            }
        }
    }
    std::ranges::stable_sort(found, std::greater(), &Counter::recent_time);
    return found;
}

void MarkerWatch::open(Counter& counter) {
    const Marker& marker = counter.lead->plan.routines.all()[counter.routine].marker.value();
    perf_event_attr attr = base_attr(PERF_TYPE_BREAKPOINT, 0);
    attr.inherit = 0;
    attr.disabled = 0;
    attr.bp_type = marker.is_code ? HW_BREAKPOINT_X : HW_BREAKPOINT_RW;
    attr.bp_addr = marker.address;
    attr.bp_len = marker.is_code ? sizeof(long) : std::size_t{HW_BREAKPOINT_LEN_1};
    counter.event = kernel_.open(attr, static_cast<pid_t>(counter.lead->tid), -1, nullptr);
    counter.start = counter.end = now();
    counter.earlier = *counter.total;
    if (counter.event) {
        samples_.ignore_watchpoint(marker.address);
    }
}

void MarkerWatch::start(ProbeRecords& records) {
    settle();
    std::ranges::for_each(counters_, [this](const Counter& counter) { earlier_touches_ += counter.touches; });
    counters_ = candidates(records);
    counters_.resize(std::min(counters_.size(), most_markers));
    start_clock_ = samples_.clock();
    std::ranges::for_each(counters_, [this](Counter& counter) { open(counter); });
}

void MarkerWatch::read() {
    // In a virtual machine, a touch can take some tens of microseconds from the program.
    constexpr std::uint64_t least_time_a_touch = millisecond;
    constexpr std::uint64_t most_free_touches = 12'000;
    const std::uint64_t free_touches = most_free_touches - std::min(earlier_touches_ / 4, most_free_touches * 7 / 8);
    for (Counter& counter : counters_) {
        if (counter.event) {
            counter.touches = kernel_.read(counter.event).value;
            counter.end = now();
        }
    }
    for (Counter& counter : counters_) {
        if (counter.event && counter.touches > free_touches + (counter.end - counter.start) / least_time_a_touch) {
            give_up(counter);
        } else if (counter.proxy != nullptr) {
            const auto touches =
                static_cast<std::uint64_t>(counter.touches_a_proxys * static_cast<double>(counter.proxy->touches));
            counter.end = touches > counter.touches ? counter.proxy->end : counter.end;
            counter.touches = std::max(counter.touches, touches);
        }
    }
}

/// An inner loop's marker is touched too often to be watched for long. By then it is known how its touches compare
/// with those of a rarer one, as of the loop around it.
void MarkerWatch::give_up(Counter& counter) {
    constexpr std::uint64_t fewest_touches = 5;
    constexpr std::uint64_t times_rarer = 8;
    counter.event = File();
    for (const Counter& other : counters_) {
        if (other.event && other.lead->tid == counter.lead->tid && other.touches >= fewest_touches &&
            other.touches * times_rarer <= counter.touches) {
            counter.proxy = &other;
            counter.touches_a_proxys = ratio(counter.touches, other.touches);
            return;
        }
    }
}

void MarkerWatch::stop() {
    std::ranges::for_each(counters_, [](Counter& counter) { counter.event = File(); });
}

void MarkerWatch::settle() {
    for (const Counter& counter : counters_) {
        MarkerCount& total = *counter.total = counter.earlier;
        total.touches += counter.touches;
        total.wall_time += counter.end - counter.start;
        for (const NativeSample& sample : samples_.since(start_clock_)) {
            if (sample.tid != counter.lead->tid || sample.time <= counter.start || sample.time > counter.end) {
                continue;
            }
            const Routines::Match match = counter.lead->plan.routines.match(sample);
            if (match.fit >= Fit::minor && match.routine == counter.routine) {
                total.counted.add(sample);
            }
        }
    }
}

} // namespace memsample
