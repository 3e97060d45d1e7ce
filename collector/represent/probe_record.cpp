#include "represent/probe_record.hpp"

#include <algorithm>

namespace memsample {

ProbeRecord::Match ProbeRecord::match(const NativeSample& sample) const {
    constexpr std::size_t most_others = 8;
    Match best;
    const auto try_thread = [&](std::size_t thread) {
        if (const Routines::Match found = threads[thread].plan.routines.match(sample); found.fit > best.fit) {
            best = {found.fit, thread, found.routine};
        }
    };
    if (const auto own = std::ranges::find(threads, sample.tid, &ThreadPart::tid); own != threads.end()) {
        try_thread(static_cast<std::size_t>(own - threads.begin()));
    }
    for (std::size_t thread = 0; thread < std::min(threads.size(), most_others) && best.fit != Fit::full; ++thread) {
        try_thread(thread);
    }
    return best;
}

void ProbeRecord::add_repeat(std::uint64_t repeat_clock, std::uint64_t rows) {
    last_repeat = repeat_clock;
    for (WindowPlan& window : threads.front().plan.windows) {
        window.traced_rows += window.native_share * static_cast<double>(rows);
    }
}

void ProbeRecord::time_sequels(const NativeSamples& samples) {
    for (Sequel& sequel : sequels) {
        sequel.all = {};
    }
    const ThreadPart& lead = threads.front();
    for (const NativeSample& sample : samples.since(clock)) {
        const Routines::Match found = sample.tid == lead.tid ? lead.plan.routines.match(sample) : Routines::Match();
        if (found.fit != Fit::none) {
            sequels[found.routine].all.add(sample);
        }
    }
}

} // namespace memsample
