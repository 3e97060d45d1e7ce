#pragma once

#include "perf/records.hpp"
#include "store/session_writer.hpp"

#include <map>

namespace memsample {

/// Turns the kernel's reports of loss and throttling into gaps with a start and an end.
class GapTracker {
public:
    explicit GapTracker(SessionWriter& writer) : writer_(writer) {}

    /// For the next file of a rotation.
    void succeed(const GapTracker& earlier) {
        last_sample_ = earlier.last_sample_;
        sample_before_ = earlier.sample_before_;
        reported_lost_ = earlier.reported_lost_;
    }

    void note_sample(std::optional<std::uint32_t> cpu, std::uint64_t time) {
        sample_before_[ring_of(cpu)] = std::exchange(last_sample_[ring_of(cpu)], time);
    }
    void add_loss(Id stream, const LostRecord& record, std::optional<std::uint32_t> cpu, std::uint64_t time);
    void add_throttle(Id stream, const ThrottleRecord& record, std::uint64_t time);
    /// `all_lost` is the kernel's own count of lost records, which also has those that it never got to report.
    void finish(std::uint64_t all_lost, std::uint64_t time);

private:
    static std::size_t ring_of(std::optional<std::uint32_t> cpu) { return cpu.value_or(0) % max_rings; }
    static constexpr std::size_t max_rings = 1024;

    SessionWriter& writer_;
    std::array<std::uint64_t, max_rings> last_sample_{};
    std::array<std::uint64_t, max_rings> sample_before_{};
    std::uint64_t reported_lost_ = 0;
    std::map<std::uint64_t, Gap> throttled_; ///< by the kernel's id for the event's instance
};

} // namespace memsample
