#include "represent/window_weights.hpp"

#include <cmath>

namespace memsample {
namespace {

/// How much faster the program makes accesses when it isn't traced.
struct Speedup {
    double value = 2;
    double low = 1;
    double high = 6;
    std::uint64_t period = 0;
};

Speedup speedup_of(const ProbeRecord& probe) {
    constexpr double fewest_iterations = 3;
    constexpr double least_doubt = 0.05;
    if (!probe.counter || probe.counter->iterations() < fewest_iterations) {
        return {};
    }
    const IterationCounter& counter = *probe.counter;
    const double native_pace =
        ratio(counter.iterations() * static_cast<double>(probe.lead_period_rows), counter.cpu_time());
    const double value = ratio(native_pace, probe.lead_pace);
    // Outside these, the marker is no longer touched as it was in the probe.
    if (value < 0.5 || value > 50) {
        return {};
    }
    // The machine's speed may have been another in the time that was not counted.
    const double uncounted = 1 - std::min(ratio(counter.cpu_time(), probe.native_time), 1.0);
    const double doubt = least_doubt + 1 / counter.iterations() + uncounted / 4;
    return {value, value * (1 - doubt), value * (1 + doubt),
            static_cast<std::uint64_t>(ratio(counter.wall_time(), counter.iterations()))};
}

} // namespace

std::vector<DetailWindow> weigh_windows(const ProbeRecord& probe, std::uint64_t alike_time, std::uint64_t unlike_time) {
    const Speedup own = speedup_of(probe);
    const double like = ratio(probe.native_time + alike_time, probe.busy_time);
    const double unlike = ratio(unlike_time, probe.busy_time);
    std::vector<DetailWindow> windows;
    for (const ProbeRecord::ThreadPart& thread : probe.threads) {
        std::uint64_t kept = 0;
        for (const DetailWindow& window : thread.windows) {
            kept += window.rows;
        }
        for (DetailWindow window : thread.windows) {
            const auto times = [&](double factor) {
                return static_cast<std::uint64_t>(
                    std::llround(ratio(window.rows, kept) * static_cast<double>(thread.rows) * factor));
            };
            window.stands_for = times(1 + (like + unlike) * own.value);
            // Other code may make far fewer accesses in the same time, or far more.
            window.fewest = times(1 + like * own.low + unlike * own.low / 4);
            window.most = times(1 + like * own.high + unlike * own.high * 4);
            window.unlike = times(unlike * own.value);
            window.period = window.iterations != 0 ? own.period : 0;
            windows.push_back(window);
        }
    }
    return windows;
}

} // namespace memsample
