#pragma once

#include "model/records.hpp"

#include <optional>

namespace memsample {

inline constexpr std::uint64_t never = UINT64_MAX;

/// When to sample: after a delay, for a duration, and as a script commands. Times are the session's.
class Schedule {
public:
    /// A `delay` of `never` waits for a command. The `duration` counts from when sampling first starts.
    Schedule(std::uint64_t start, std::uint64_t delay, std::uint64_t duration);

    /// Applies the delay and the duration.
    void advance(std::uint64_t time);
    /// A command replaces a delay that is still running.
    void set_sampling(bool sampling, std::uint64_t time);
    void end(std::uint64_t time);

    bool is_sampling() const { return !paused_since_; }
    bool has_ended() const { return ended_; }
    /// When advance next has something to do.
    std::uint64_t next_change() const { return std::min(starts_at_, ends_at_); }
    /// The pauses that have ended since the last call.
    std::vector<Gap> take_pauses() { return std::exchange(pauses_, {}); }

private:
    std::uint64_t duration_;
    std::uint64_t starts_at_;
    std::uint64_t ends_at_ = never;
    std::optional<std::uint64_t> paused_since_;
    std::vector<Gap> pauses_;
    bool ended_ = false;
};

} // namespace memsample
