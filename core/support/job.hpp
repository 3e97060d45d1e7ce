#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>

namespace memsample {

struct Cancelled : std::exception {
    const char* what() const noexcept override { return "cancelled"; }
};

/// The caller's handle on long work: it can cancel it, and watch it advance.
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
};

} // namespace memsample
