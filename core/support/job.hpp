#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>

namespace memsample {

struct Cancelled : std::exception {
    const char* what() const noexcept override { return "cancelled"; }
};

/// The caller's handle on long work: it can cancel it, and watch it advance. Progress only goes forward, so work that
/// has several steps gives each a `part`. The reports come one at a time, but from any thread.
struct Job {
    std::stop_token stop;
    std::function<void(double fraction)> on_progress;

    /// Throws Cancelled once a stop is requested.
    void step(std::uint64_t done, std::uint64_t total) const {
        if (stop.stop_requested()) {
            throw Cancelled();
        }
        if (on_progress && total > 0) {
            on_progress(static_cast<double>(done) / static_cast<double>(total));
        }
    }

    /// For one of several steps, which moves this job's progress from `from` to `to`.
    Job part(double from, double to) const {
        if (!on_progress) {
            return quiet();
        }
        return {stop, [whole = on_progress, from, to](double fraction) { whole(from + (to - from) * fraction); }};
    }

    /// For a step that is too short to show. It can still be cancelled.
    Job quiet() const { return {stop}; }
};

} // namespace memsample
